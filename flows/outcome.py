"""How a flow ends: a failure that a user can act on is a failed state with a message, not a traceback."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec

from prefect.states import Completed, Failed, State

from docclean.errors import SOME_FILES_FAILED, DoccleanError

Parameters = ParamSpec("Parameters")


@dataclass(frozen=True)
class Outcome:
    message: str
    some_files_failed: bool = False


class FilesFailed(DoccleanError):
    exit_code = SOME_FILES_FAILED


def ends_in_state(function: Callable[Parameters, Outcome]) -> Callable[Parameters, State[Any]]:
    @functools.wraps(function)
    def wrapped(*arguments: Parameters.args, **named: Parameters.kwargs) -> State[Any]:
        try:
            outcome = function(*arguments, **named)
        except DoccleanError as error:
            return Failed(message=str(error), data=error)
        if outcome.some_files_failed:
            return Failed(message=outcome.message, data=FilesFailed(outcome.message))
        return Completed(message=outcome.message)

    return wrapped
