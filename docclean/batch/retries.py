"""Which failures are tried again, and what is recorded of those that remain."""

import signal
from collections import Counter
from dataclasses import replace
from typing import Literal

from docclean.batch.ledger import Entry
from docclean.child import ChildDied
from docclean.errors import LESS_MEMORY, BadDocument, DoccleanError, StillChanging
from docclean.formats.layout import PageLayout
from docclean.pipeline.record import Facts, PageRecord, Texts

ATTEMPTS = 2
NAMED_PAGES = 10

type Failure = DoccleanError | ChildDied
type Step = Literal["open", "read", "write"]


class Retries:
    def __init__(self) -> None:
        self._failures = Counter[tuple[Step, str, int | None]]()

    def allow(self, failure: Failure, step: Step, name: str, page: int | None = None) -> bool:
        """Counts the failure. One that lies with the file would only happen again."""
        self._failures[step, name, page] += 1
        return not isinstance(failure, BadDocument | StillChanging) and self._failures[step, name, page] < ATTEMPTS


def explained(failure: Failure) -> DoccleanError:
    if isinstance(failure, DoccleanError):
        return failure
    if f"-{signal.SIGKILL}" in str(failure):
        return BadDocument("The system killed its worker twice, most likely for lack of memory.", LESS_MEMORY)
    return BadDocument(f"It stopped its worker twice ({failure}).", "Run with --redo failed to try again.")


def failed_page(number: int, failure: Failure) -> PageRecord:
    """It is kept as it is, with no text."""
    error = explained(failure)
    facts = Facts("failed", flags=[error.cause], remedy=error.remedy)
    return PageRecord(number, facts, Texts("", "", ""), PageLayout.unread().pack())


def partly_failed(entry: Entry, flagged: dict[int, Facts]) -> Entry:
    numbers, first = list(map(str, flagged)), next(iter(flagged.values()))
    more = f" and {len(numbers) - NAMED_PAGES} more" if len(numbers) > NAMED_PAGES else ""
    pages = f"Page{'s' * (len(numbers) > 1)} {', '.join(numbers[:NAMED_PAGES])}{more} of {entry.pages}"
    return replace(entry, state="partial", cause=f"{pages}: {' '.join(first.flags)}", remedy=first.remedy)
