"""The worker processes of this process. They load the networks and PyMuPDF, so that the caller need not."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from docclean.batch import work
from docclean.child import Child, ChildDied
from docclean.errors import DoccleanError, NotEnoughMemory, TransientError, is_out_of_memory
from docclean.pipeline.settings import ReadingSettings

GPU_PROCESSES = 2  # each holds a copy of the model and its activations
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # Tiles come in ever new sizes, and oneDNN would keep a kernel and its buffers for each.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
    "LRU_CACHE_CAPACITY": "128",
    # In glibc's heap, large buffers would leave holes that add a third to a worker. Huge pages make mapping them cheap.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**21),
    "MALLOC_TRIM_THRESHOLD_": str(2**24),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}

_lock = threading.Lock()
_idle: list[Child] = []
_busy: set[Child] = set()
_warming: list[threading.Thread] = []
_this_thread = threading.local()


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def processes_for(settings: ReadingSettings, wanted: int) -> int:
    """Loads the model, so that a fault in the set-up shows before any work."""
    try:
        return min(wanted, GPU_PROCESSES) if call(work.prepare, settings) else wanted
    except ChildDied as error:
        raise NotEnoughMemory(f"A worker died loading the model ({error}), most likely for lack of memory.") from error


def call[*Arguments, Result](
    function: Callable[[*Arguments], Result], *arguments: *Arguments, timeout: float | None = None
) -> Result:
    """Call it in an idle worker, or in a new one if all are busy. Raises ChildDied if that ends the worker."""
    for thread in _warming:
        thread.join()
    return _call(function, arguments, timeout)


def _call[Result](function: Callable[..., Result], arguments: tuple[Any, ...], timeout: float | None) -> Result:
    with _lock:
        stop_if_cancelled()
        _idle[:] = [child for child in _idle if child.alive]
        child = _idle.pop() if _idle else _new_worker()
        _busy.add(child)
    try:
        return child.call(_naming_lack_of_memory, function, arguments, timeout=timeout)
    finally:
        with _lock:
            _busy.discard(child)
            _idle.append(child)


def _new_worker() -> Child:
    """It yields to the flow and its server, which every worker waits on."""
    child = Child(ENVIRONMENT)
    os.setpriority(os.PRIO_PROCESS, child.process.pid, min(os.nice(0) + 10, 19))
    return child


def _naming_lack_of_memory[Result](function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    try:
        return function(*arguments)
    except Exception as error:
        if is_out_of_memory(error) and not isinstance(error, TransientError):
            raise NotEnoughMemory from None
        raise


def warm_up(settings: ReadingSettings, count: int, reads_sample: bool = True) -> None:
    """Start workers, up to `count` in all, and have them load the model. Faults show again on the first call."""

    def prepare() -> None:
        with suppress(DoccleanError, ChildDied):
            _call(work.warm_up if reads_sample else work.prepare, (settings,), None)

    with _lock:
        for _ in range(count - len(_idle) - len(_busy)):
            (thread := threading.Thread(target=prepare, daemon=True)).start()
            _warming.append(thread)


@contextmanager
def threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads to make calls from. However the block ends, no call and no thread goes on after it."""
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(count, initializer=setattr, initargs=(_this_thread, "cancelled", cancelled))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        with _lock:
            cancelled.set()
            for child in _busy:
                child.kill()
        pool.shutdown()


def stop_if_cancelled() -> None:
    """For one of the `threads`, before it waits for anything."""
    if hasattr(_this_thread, "cancelled") and _this_thread.cancelled.is_set():
        raise ChildDied("the run was stopped")


def stop() -> None:
    """Give back the memory of idle workers, which would otherwise wait for another run of this process."""
    with _lock:
        while _idle:
            _idle.pop().kill()
