"""Serving the deployments, with a Prefect server of our own unless one is configured."""

import os
import re
import shlex
import sys
import threading
from contextlib import nullcontext, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any, cast

import httpx
import prefect
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from docclean.batch.output import tag_of
from docclean.batch.settings import Settings
from docclean.errors import SetupError
from flows import home, own_server, records
from flows.clean_and_ocr import clean_and_ocr
from flows.evaluate import evaluate
from flows.train import train

STARTUP_SECONDS = 180
STILL_SERVED = timedelta(minutes=1)  # since a deployment's runner last asked for work

_locks: list[IO[str] | None] = []


def serve(source: Path, output: Path, settings: Settings, cron: str | None, port: int) -> None:
    try:
        schedule = Cron(cron, timezone=get_localzone_name()) if cron else None
    except ValueError as error:
        raise SetupError(f"'{cron}' is not a cron schedule.", 'Give five fields, such as "0 2 * * *".') from error
    if not _hold(f"serving-{tag_of(str(output.resolve()))}"):
        raise SetupError(f"Another `docclean serve` already writes to {output}.", "Stop it, or choose another folder.")
    parameters = {"input_dir": str(source.absolute()), "output_dir": str(output.absolute())}
    url, password_file = _server(port)
    environment = f"DO_NOT_TRACK=1 PREFECT_API_URL={shlex.quote(url)}"
    os.environ["PREFECT_API_URL"] = url
    if password_file:
        os.environ["PREFECT_API_AUTH_STRING"] = password_file.read_text()
        environment += f' PREFECT_API_AUTH_STRING="$(cat {shlex.quote(str(password_file))})" no_proxy={own_server.HOST}'
    with own_server.connected(url, password_file.read_text()) if password_file else nullcontext():
        records.close_killed_runs()
        name = _deployment_name(output.absolute())
        # A module path finds the flow wherever docclean is installed.
        common: dict[str, Any] = {"name": name, "entrypoint_type": EntrypointType.MODULE_PATH}
        options = dict.fromkeys(["settings", "defaults"], settings.model_dump())
        deployments = [
            clean_and_ocr.to_deployment(parameters=parameters | options, schedule=schedule, **common),
            train.to_deployment(**common),
            evaluate.to_deployment(**common),
        ]
        command = shlex.quote(str(Path(sys.executable).with_name("prefect")))
        print(f"Serving {source} -> {output}" + (f" on the schedule {cron}." if cron else "."), "To start a run now:")
        print(f"\n  {environment} {command} deployment run clean-and-ocr/{name} --watch\n", flush=True)
        # One at a time: a run that falls due during a long one waits for it.
        prefect.serve(*cast(Any, deployments), limit=1, print_starting_message=False)


def _hold(name: str) -> bool:
    _locks.append(home.hold(name))
    return _locks[-1] is not None


def _deployment_name(output: Path) -> str:
    """'default', unless another folder is being served under it, or this one has had a name of its own before."""
    own = f"{re.sub(r'[^a-z0-9]+', '-', output.name.lower()).strip('-') or 'folder'}-{tag_of(str(output))[:6]}"
    with prefect.get_client(sync_client=True) as client:
        with suppress(ObjectNotFound):
            return client.read_deployment_by_name(f"clean-and-ocr/{own}").name
        with suppress(ObjectNotFound):
            first = client.read_deployment_by_name("clean-and-ocr/default")
            # Locks tell only of this user on this machine.
            is_live = not first.paused and first.last_polled and datetime.now(UTC) - first.last_polled < STILL_SERVED
            if is_live and first.parameters.get("output_dir") != str(output):
                return own
    return "default" if _hold("deployment-default") else own


def _server(port: int) -> tuple[str, Path | None]:
    """Its address, and the file with its password if it is ours. Whatever else listens on the port is sent nothing."""
    url, configured = own_server.url_at(port), get_current_settings().api.url
    password_file, lock = home.private(f"password-{port}"), f"server-{port}"
    if configured and configured != url:
        return _configured(configured), None
    with home.hold(f"starting-{port}", wait=True) or nullcontext():
        if _hold(lock):
            if configured and _answers(url, 5):
                _locks.pop()
                return _configured(url), None
            password_file.touch(0o600)
            password_file.write_text(
                own_server.given_password() or password_file.read_text() or own_server.new_password()
            )
            try:
                own_server.start_full(port, password_file.read_text())
            except (OSError, OverflowError) as error:
                remedy = "Give another --port or, if that is your Prefect server, name it in PREFECT_API_URL."
                raise SetupError(f"Port {port} cannot be used ({error}).", remedy) from error
        else:
            threading.Thread(target=_take_over, args=[lock, port, password_file], daemon=True).start()
    if not _answers(url, STARTUP_SECONDS):
        raise SetupError("The Prefect server did not start.", "Run `prefect server start` to see why.")
    return url, password_file


def _take_over(lock: str, port: int, password_file: Path) -> None:
    """When the command that started the server ends, this one starts it again."""
    _locks.append(home.hold(lock, wait=True))
    while _answers(own_server.url_at(port), 1):  # a killed command's server outlives it by a moment
        threading.Event().wait(0.2)
    own_server.start_full(port, password_file.read_text())


def _configured(url: str) -> str:
    with own_server.naming_faults(), prefect.get_client(sync_client=True) as client:
        client.read_flow_runs(limit=1)
    return url


def _answers(url: str, seconds: float) -> bool:
    with suppress(httpx.HTTPError, httpx.InvalidURL, ValueError):
        return httpx.get(f"{url}/health", trust_env=False, timeout=seconds).json() is True
    return False
