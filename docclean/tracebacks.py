"""Keeping the traceback of an error that we did not expect, for whoever has to mend it."""

import os
import time
import traceback
from logging import makeLogRecord
from logging.handlers import RotatingFileHandler
from pathlib import Path

from docclean.errors import DoccleanError, NotEnoughMemory, is_out_of_memory

LOG_BYTES = 1_000_000


class Unexpected(DoccleanError):
    exit_code = 7


def explained(error: Exception) -> DoccleanError:
    """Whatever ends a command or a flow, with a cause and an exit code."""
    if isinstance(error, DoccleanError):
        return error
    return NotEnoughMemory() if is_out_of_memory(error) else Unexpected(logged(error))


def frames_of(error: BaseException) -> str:
    """Without the error's message, which may quote a page."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    return "\n".join(
        [f"Traceback (most recent call last):\n{frames}{type(error).__name__}", *getattr(error, "__notes__", [])]
    )


def logged(error: BaseException) -> str:
    """Returns a cause that names the log."""
    # An OSError's own text names scratch files, and would be a new cause each night.
    reason = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
    log = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser() / "docclean" / "errors.log"
    try:
        log.parent.mkdir(0o700, parents=True, exist_ok=True)
        handler = RotatingFileHandler(log, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8", errors="replace")
    except OSError:
        return f"An unexpected {type(error).__name__}{reason}. Its traceback could not be written to {log}."
    handler.emit(makeLogRecord({"msg": f"{time.ctime()}\n{frames_of(error)}\n"}))
    handler.close()
    return f"An unexpected {type(error).__name__}{reason}. Its traceback is in {log}."
