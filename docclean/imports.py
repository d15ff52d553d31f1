"""Importing large libraries quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """What an import makes lives for good, so the collector need never search it. For our own processes only."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
