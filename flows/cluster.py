"""Running a task on a Dask cluster."""

import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from prefect import Task

from docclean.batch import workers
from docclean.batch.settings import Settings
from docclean.child import ChildDied
from docclean.errors import SetupError

try:
    from distributed import Client, KilledWorker
    from distributed.client import ClosedClientError
    from prefect_dask import DaskTaskRunner

    from flows.cluster_node import ReadyWorker, ready_scheduler
except ImportError as error:
    raise SetupError("Dask is not installed.", "Install docclean with its dask extra.") from error

SCHEDULER_SECONDS, FIRST_WORKER_SECONDS = 15, 60
REPLACEMENT_SECONDS = 300  # long enough for a cloud to start another machine
CHECK_EVERY_SECONDS = 2


@contextmanager
def cluster(address: str, task: Task[Any, Any], settings: Settings) -> Iterator[tuple[int, Callable[..., Any]]]:
    """Yields the number of threads in the cluster, and a function that runs the task on one and waits for it."""
    with ExitStack() as stack:
        try:
            runner = stack.enter_context(DaskTaskRunner(address=address, client_kwargs={"timeout": SCHEDULER_SECONDS}))
            client = runner.client
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise SetupError(f"No Dask worker answers at {address}.", "Start the scheduler and its workers.") from error
        stack.enter_context(_readied(client, settings))

        def call(**parameters: Any) -> Any:
            try:
                future, last_staffed = runner.submit(task, parameters), time.monotonic()
                # With no worker, Dask would keep the task waiting for ever.
                while time.monotonic() - last_staffed < REPLACEMENT_SECONDS:
                    workers.stop_if_cancelled()
                    with suppress(TimeoutError):
                        return future.result(CHECK_EVERY_SECONDS)
                    if client.nthreads():
                        last_staffed = time.monotonic()
                raise TimeoutError
            except KilledWorker as error:
                raise ChildDied("its Dask workers died") from error
            except (OSError, CancelledError, ClosedClientError) as error:
                remedy = "Start them again. The same command then goes on from here."
                raise SetupError(f"The Dask scheduler at {address}, or its last worker, is gone.", remedy) from error

        yield sum(client.nthreads().values()), call


@contextmanager
def _readied(client: Client, settings: Settings) -> Iterator[None]:
    plugin = f"docclean-{uuid.uuid4()}"
    try:
        try:
            client.run_on_scheduler(ready_scheduler)
            client.register_plugin(ReadyWorker(settings), plugin)
        except ImportError as error:
            remedy = "Install this version of docclean for the scheduler and for every worker."
            raise SetupError(f"The Dask cluster cannot import docclean ({error}).", remedy) from error
        yield
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):  # the scheduler has just gone, or never had the plug-in
                client.unregister_worker_plugin(plugin)
