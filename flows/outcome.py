"""What our flows share: a server, tidy records, and an end in a state with a message in place of a traceback."""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prefect import Flow
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.states import Completed, Failed, State

from docclean.batch import workers
from docclean.errors import DoccleanError
from docclean.tracebacks import explained
from flows import own_server, records


@dataclass(frozen=True)
class Outcome:
    message: str
    exit_code: int = 0
    result: Any = None
    """What the flow returns, or its failure carries."""


class FilesFailed(DoccleanError):
    """The rest were done. Its cause is the run's whole summary."""

    summary: Any = None


def _is_news(record: logging.LogRecord) -> bool:
    """Under a deployment, Prefect logs any failure once more, as a crash of its own with a traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], DoccleanError))


logging.getLogger("prefect.flow_runs").addFilter(_is_news)


class OurFlow(Flow):
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if FlowRunContext.get():  # a caller's flow has its server already
            return super().__call__(*arguments, **named)
        with own_server.unless_configured():
            return super().__call__(*arguments, **named)


def flow[**Parameters](name: str) -> Callable[[Callable[Parameters, Outcome]], Flow[Parameters, Any]]:
    def decorate(function: Callable[Parameters, Outcome]) -> Flow[Parameters, Any]:
        @functools.wraps(function)
        def ends_in_state(*arguments: Parameters.args, **named: Parameters.kwargs) -> State:
            try:
                records.mark_alive(flow_run.id)
                records.close_killed_runs()
                records.forget_old_runs(name)
                outcome = function(*arguments, **named)
            except Exception as error:
                return Failed(message=str(fault := explained(error)), data=fault)
            finally:
                workers.stop()
            if not outcome.exit_code:
                return Completed(message=outcome.message, data=outcome.result)
            failure = FilesFailed(outcome.message)
            failure.exit_code, failure.summary = outcome.exit_code, outcome.result
            return Failed(message=outcome.message, data=failure)

        return OurFlow(ends_in_state, name=name, persist_result=False)

    return decorate
