"""Writing files so that a partial one never looks whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(target: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a path to write; it becomes `target` once the block ends. `scratch` must be on the same file system."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or target.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_text(target: Path, text: str, scratch: Path | None = None) -> None:
    with atomic(target, scratch) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace", newline="")
