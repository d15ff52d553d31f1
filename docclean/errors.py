"""Errors that users can act on. Each names its remedy and the exit code it ends a command with."""

SOME_FILES_FAILED = 1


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


class BadDocument(DoccleanError):
    """One file cannot be processed, and trying again will not help until it changes."""

    exit_code = SOME_FILES_FAILED


class TransientError(DoccleanError):
    """One file could not be processed this time; the next run tries it again."""

    exit_code = SOME_FILES_FAILED


class StillChanging(TransientError):
    """A file is being written. That is no failure: it is left for the next run."""

    def __init__(self, cause: str = "The file is still being copied in.", remedy: str = "") -> None:
        super().__init__(cause, remedy)
