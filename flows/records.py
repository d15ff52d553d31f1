"""Keeping our records in Prefect's database true and few."""

from contextlib import suppress
from typing import IO
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.states import Crashed

from flows import home

RUNS_KEPT = 100  # of each flow, each with its tasks, logs and artifacts
ENDED = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]

_ours: dict[str, IO[str] | None] = {}


def mark_alive(run: str) -> None:
    """Until Prefect has its final state, which is after the flow's function has returned."""
    _ours[run] = home.hold(f"run-{run}")


def close_killed_runs() -> None:
    """A process that is killed cannot say so, but its lock comes free."""
    with get_client(sync_client=True) as client:
        for path in home.private("").glob("run-*.lock"):
            run = path.stem.removeprefix("run-")
            if not (run in _ours or home.hold(path.stem)):
                continue
            with suppress(ObjectNotFound):
                if (state := client.read_flow_run(UUID(run)).state) and not state.is_final():
                    if run in _ours:
                        continue
                    client.set_flow_run_state(run, Crashed(message="Its process was killed."), force=True)
            path.unlink(missing_ok=True)
            _ours.pop(run, None)


def forget_old_runs(flow: str) -> None:
    # A shared server may forbid deleting, and another run may be at the same work.
    with get_client(sync_client=True) as client, suppress(ObjectNotFound, PrefectHTTPStatusError):
        for run in client.read_flow_runs(
            flow_filter=FlowFilter.model_validate({"name": {"any_": [flow]}}),
            flow_run_filter=FlowRunFilter.model_validate({"state": {"type": {"any_": ENDED}}}),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
            offset=RUNS_KEPT,
        ):
            its_own = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run.id]}})
            for artifact in client.read_artifacts(artifact_filter=its_own):
                client.delete_artifact(artifact.id)
            client.delete_flow_run(run.id)
