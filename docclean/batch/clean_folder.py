"""Restored pages as PNG, with no OCR and no ledger."""

from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path

from docclean.batch import work, workers
from docclean.batch.claim import claimed
from docclean.batch.find import Source
from docclean.batch.output import Output
from docclean.batch.settings import Settings
from docclean.child import ChildDied
from docclean.errors import BadDocument, TransientError

PAGES_PER_CALL = 8


def clean_folder(
    source: Path, target: Path, settings: Settings, on_progress: Callable[[int, int], None], splits: bool = False
) -> tuple[int, dict[str, str]]:
    """Returns the number of pages written, and why each file failed that did."""
    output, done, slots = Output(target), 0, settings.workers or workers.usable_cores()

    def clean(document: Source, numbers: range) -> dict[int, str]:
        return workers.call(work.clean_pages, output, settings, document, numbers, splits)

    with claimed(source, output) as listing:
        failures, ranges = dict(listing.unreadable), list[tuple[Source, range]]()
        slots = workers.processes_for(settings, slots)
        with workers.threads(slots) as pool:
            for document in listing.sources:
                try:
                    count = workers.call(work.count_pages, document)
                except (BadDocument, TransientError, ChildDied) as error:
                    failures[document.name] = str(error)
                    continue
                output.drop_pages_after(document.name, count)
                size = min(-(-count // slots), PAGES_PER_CALL)
                ranges += [(document, range(1, count + 1)[start : start + size]) for start in range(0, count, size)]
            total = sum(len(numbers) for _, numbers in ranges)
            calls = {pool.submit(clean, *part): part for part in ranges}
            for call in as_completed(calls):
                document, numbers = calls[call]
                try:
                    failed = call.result()
                    done += len(numbers) - len(failed)
                    failures |= {f"{document.name}, page {number}": cause for number, cause in failed.items()}
                except (BadDocument, TransientError, ChildDied) as error:
                    failures[document.name] = str(error)
                on_progress(done, total)
    return done, failures
