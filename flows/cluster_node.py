"""What a Dask scheduler and its workers run before any task.

We did not start them, so their Prefect would send telemetry. Importing this package first turns that off, which is why
nothing here may import Prefect.
"""

from distributed import Worker, WorkerPlugin

from docclean.batch import workers
from docclean.batch.settings import Settings


def ready_scheduler() -> None:
    """Unpickling this imports the package. The scheduler needs that too, since it unpickles each task."""


class ReadyWorker(WorkerPlugin):
    """Loads the model while the flow lists its files. As a plug-in, it also reaches workers that join later."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def setup(self, worker: Worker) -> None:
        workers.warm_up(self.settings, worker.state.nthreads)
