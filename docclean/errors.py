"""Errors that users can act on. Each names its remedy and the exit code it ends a command with."""

import re

SOME_FILES_FAILED = 1
LESS_MEMORY = "Free some, or run with fewer --workers. Then run with --redo failed."


class DoccleanError(Exception):
    exit_code = 2

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class SetupError(DoccleanError):
    """Something the whole job needs is missing or wrong."""


class OutputError(DoccleanError):
    """The output folder is in use, full or not writable."""

    exit_code = 3


class DamagedLedger(OutputError):
    exit_code = 4


class NoLocks(OutputError):
    """The output folder is on a share that cannot lock files."""

    exit_code = 5


class NotEnoughMemory(DoccleanError):
    exit_code = 6

    def __init__(self, cause: str = "There is not enough memory.", remedy: str = LESS_MEMORY) -> None:
        super().__init__(cause, remedy)


class BadDocument(DoccleanError):
    """One file or page cannot be processed, and trying again will not help until it changes."""

    exit_code = SOME_FILES_FAILED


class NeedsPassword(BadDocument):
    pass


class TransientError(DoccleanError):
    """One file could not be processed this time; the next run tries it again."""

    exit_code = SOME_FILES_FAILED


class UnreadableFile(TransientError):
    """The system would not hand the file over."""

    @classmethod
    def because(cls, reason: object) -> UnreadableFile:
        return cls(f"The file could not be read: {reason}.", "Check that it is still there and readable.")


class StillChanging(TransientError):
    """A file is being written. That is no failure: it is left for the next run."""

    def __init__(self, cause: str = "The file is still being copied in.", remedy: str = "") -> None:
        super().__init__(cause, remedy)


def is_out_of_memory(error: BaseException) -> bool:
    """torch, OpenCV, MuPDF, OpenVINO and the system's loader each say it in a type of their own."""
    signs = "allocate memory|out of memory|insufficient memory|failed to (map|allocate)|bad_alloc|[cm]alloc .*failed"
    return isinstance(error, MemoryError) or bool(re.search(f"{signs}|start new thread", str(error), re.IGNORECASE))
