"""docclean's private folder in Prefect's home: passwords, and locks that show which of our processes live."""

import fcntl
import os
from pathlib import Path
from typing import IO

from docclean.errors import SetupError


def private(name: str) -> Path:
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
    try:
        for folder in (home, home / "docclean"):
            folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"Prefect's home cannot be written: {error}.", "Set PREFECT_HOME to a folder of yours."
        ) from error
    return home / "docclean" / name


def hold(name: str, wait: bool = False) -> IO[str] | None:
    """The lock lasts until the file is closed, or the process ends. None if another holds it."""
    file = private(f"{name}.lock").open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        file.close()
        return None
    return file
