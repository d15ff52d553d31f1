"""Serving the deployments, with a Prefect server of our own unless one is configured."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import httpx
import prefect
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from docclean.batch.settings import Settings
from docclean.errors import SetupError
from flows import own_server
from flows.clean_and_ocr import clean_and_ocr
from flows.evaluate import evaluate
from flows.train import train

STARTUP_SECONDS = 180


def serve(source: Path, output: Path, settings: Settings, cron: str | None, port: int) -> None:
    try:
        schedule = Cron(cron, timezone=get_localzone_name()) if cron else None
    except ValueError as error:
        raise SetupError(f"'{cron}' is not a cron schedule.", 'Give five fields, such as "0 2 * * *".') from error
    parameters = {
        "input_dir": str(source.absolute()),
        "output_dir": str(output.absolute()),
        "settings": settings.model_dump(),
    }
    url = _server_url(port)
    with temporary_settings({PREFECT_API_URL: url}):
        os.environ["PREFECT_API_URL"] = url
        # A module path finds the flow wherever docclean is installed.
        common: dict[str, Any] = {"name": "default", "entrypoint_type": EntrypointType.MODULE_PATH}
        deployments = [
            clean_and_ocr.to_deployment(parameters=parameters, schedule=schedule, **common),
            train.to_deployment(**common),
            evaluate.to_deployment(**common),
        ]
        command = shlex.quote(str(Path(sys.executable).with_name("prefect")))
        print(f"Serving {source} -> {output}" + (f" on the schedule {cron}." if cron else "."), "To start a run now:")
        environment = f"DO_NOT_TRACK=1 PREFECT_API_URL={shlex.quote(url)}"
        print(f"\n  {environment} {command} deployment run clean-and-ocr/default --watch\n", flush=True)
        # One at a time: a run that falls due during a long one waits for it.
        prefect.serve(*cast(Any, deployments), limit=1, print_starting_message=False)


def _server_url(port: int) -> str:
    url, configured = own_server.url_at(port), get_current_settings().api.url
    if (configured and configured != url) or _answers(url, 5):
        return configured or url
    try:
        own_server.start_full(port)
    except (OSError, OverflowError) as error:
        raise SetupError(f"Port {port} cannot be used ({error}).", "Give another --port.") from error
    if not _answers(url, STARTUP_SECONDS):
        raise SetupError("The Prefect server did not start.", "Run `prefect server start` to see why.")
    return url


def _answers(url: str, seconds: float) -> bool:
    with suppress(httpx.HTTPError, httpx.InvalidURL, ValueError):
        return httpx.get(f"{url}/health", trust_env=False, timeout=seconds).json() is True
    return False
