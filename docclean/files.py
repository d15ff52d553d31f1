"""Writing files so that a partial one never looks whole."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(target: Path, scratch: Path | None = None, durable: bool = True) -> Iterator[Path]:
    """Yield a path to write; it becomes `target` once the block ends. `scratch` must be on the same file system.

    A `durable` file survives a power cut too.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or target.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        yield partial
        if durable:
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def signature_of(status: os.stat_result) -> str:
    """Changes whenever the file does."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_bytes(target: Path, data: bytes, scratch: Path | None = None, durable: bool = True) -> None:
    with atomic(target, scratch, durable) as partial:
        partial.write_bytes(data)


def write_text(target: Path, text: str, scratch: Path | None = None, durable: bool = True) -> None:
    write_bytes(target, text.encode(errors="replace"), scratch, durable)
