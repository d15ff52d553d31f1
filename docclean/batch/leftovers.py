"""Outputs that no longer stand for an input: it is gone, or it has since failed."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from docclean.batch.find import Listing
from docclean.batch.ledger import Entry, Ledger
from docclean.batch.output import Output

GONE, FAILED = "Its input is gone", "Its input has since failed"


def leftovers(entries: Iterable[Entry], listing: Listing, output: Output) -> Iterator[tuple[str, str]]:
    """Names, each with its reason. A file that only lies outside this run's input is not gone."""
    listed = {source.name for source in listing.sources}
    for entry in entries:
        if entry.name not in listed and _is_gone(Path(os.fsdecode(entry.origin))):
            if entry.pages or output.has_written(entry.name):
                yield entry.name, GONE
        elif entry.state in ("failed", "faulted") and output.has_written(entry.name):
            yield entry.name, FAILED


def prune(found: dict[str, str], ledger: Ledger, output: Output) -> None:
    for name, reason in found.items():
        for path in (*output.files(name), *output.pages(name)):
            output.remove(path)
        shutil.rmtree(output.work(name), ignore_errors=True)
        ledger.forget_pages(name)
        if reason == GONE:
            ledger.forget(name)
    if found:
        ledger.compact()


def _is_gone(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
