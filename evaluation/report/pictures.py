"""Which pages keep their pictures for the report: only the worst, since those of all would outgrow the PDFs."""

import itertools
from collections.abc import Iterable
from contextlib import suppress

from docclean.batch import work, workers
from docclean.batch.output import Output, page_tag
from docclean.batch.run import Run
from docclean.batch.shards import PendingPage
from docclean.child import ChildDied
from docclean.errors import BadDocument, TransientError
from docclean.imaging.previews import VIEWS

PAGES_IN_DETAIL = 400


def keep_previews(pages: Iterable[tuple[str, int]], output: Output, older_than: float = float("inf")) -> None:
    """Removes those of all other pages."""
    kept = set(itertools.starmap(page_tag, pages))
    for picture in output.previews.glob("[0-9a-f]" * 16 + "-*.jpg"):
        if picture.name.rpartition("-")[0] not in kept and picture.stat().st_mtime < older_than:
            picture.unlink()


def drop_previews(run: Run, older_than: float) -> None:
    """While a run goes on."""
    worst = itertools.islice(run.ledger.worst_first(), PAGES_IN_DETAIL)
    keep_previews((page[:2] for page in worst), run.job.output, older_than)


def redraw_previews(run: Run, slots: int) -> None:
    """They may have been deleted, or their page may have become one of the worst only now."""

    def redraw(page: PendingPage) -> None:
        with suppress(BadDocument, TransientError, ChildDied):  # the report can do without
            workers.call(work.redraw_previews, run.job, page)

    finished, output = run.finished(), run.job.output
    worst = itertools.islice((page for page in run.ledger.worst_first() if page[0] in finished), PAGES_IN_DETAIL)
    views = VIEWS if run.job.settings.restores_pages() else VIEWS[:1]
    missing = [
        PendingPage(finished[name], number)
        for name, number, facts in worst
        if "clean" in facts.seconds and not all(output.preview(name, number, view).exists() for view in views)
    ]
    if missing:
        with workers.threads(workers.processes_for(run.job.settings.for_this_machine(), slots)) as pool:
            list(pool.map(redraw, missing))
