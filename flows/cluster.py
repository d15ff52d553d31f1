"""Running a task on a Dask cluster."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from prefect import Task

from docclean.batch.settings import Settings
from docclean.child import ChildDied
from docclean.errors import SetupError


@contextmanager
def cluster(address: str, task: Task[Any, Any], settings: Settings) -> Iterator[tuple[int, Callable[..., Any]]]:
    """Yields the number of threads in the cluster, and a function that runs the task on one and waits for it."""
    try:
        from distributed import KilledWorker
        from prefect_dask import DaskTaskRunner

        from flows.cluster_node import ReadyWorker, ready_scheduler
    except ImportError as error:
        raise SetupError("Dask is not installed.", "Install docclean with its dask extra.") from error
    with ExitStack() as stack:
        try:
            runner = stack.enter_context(DaskTaskRunner(address=address, client_kwargs={"timeout": 15}))
            runner.client.wait_for_workers(1, timeout=60)
        except (OSError, ValueError) as error:
            raise SetupError(f"No Dask worker answers at {address}.", "Start the scheduler and its workers.") from error
        plugin = f"docclean-{uuid.uuid4()}"
        stack.callback(_unregister, runner.client, plugin)
        try:
            runner.client.run_on_scheduler(ready_scheduler)
            runner.client.register_plugin(ReadyWorker(settings), plugin)
        except ImportError as error:
            remedy = "Install this version of docclean for the scheduler and for every worker."
            raise SetupError(f"The Dask cluster cannot import docclean ({error}).", remedy) from error

        def call(**parameters: Any) -> Any:
            try:
                return runner.submit(task, parameters).result()
            except KilledWorker as error:
                raise ChildDied("its Dask workers died") from error

        yield sum(runner.client.nthreads().values()), call


def _unregister(client: Any, plugin: str) -> None:
    """It may never have been registered, or the scheduler may be gone. Neither should hide why the run ended."""
    with suppress(Exception):
        client.unregister_worker_plugin(plugin)
