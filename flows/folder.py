"""One run over a folder, with or without Prefect: plan, execute, report."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

from docclean.batch import plan
from docclean.batch.claim import claimed_with_ledger
from docclean.batch.execute import Execution, Observer, ShardReader
from docclean.batch.find import Source
from docclean.batch.leftovers import leftovers, prune
from docclean.batch.output import Output
from docclean.batch.run import Run
from docclean.batch.settings import Settings
from docclean.batch.shards import Job
from docclean.ocr.tesseract import require_languages
from evaluation.report.pictures import drop_previews, redraw_previews
from evaluation.report.summary import Summary
from evaluation.report.write import write_report
from evaluation.scoring import score_document

DROP_PREVIEWS_EVERY_SECONDS = 120

type ShardReaders = AbstractContextManager[tuple[int, ShardReader]]
"""How many shards can be read at once, and how. It is entered only when the output folder is ours."""


def process_folder(
    source: Path, output: Output, settings: Settings, readers: ShardReaders, observer: Observer
) -> Summary:
    require_languages(settings.lang)
    settings.check()
    with claimed_with_ledger(source, output) as (listing, ledger), readers as (slots, read):
        run, slots, last_dropped = Run(Job(output, settings), ledger, listing), settings.workers or slots, time.time()

        def score(document: Source) -> None:
            nonlocal last_dropped
            score_document(ledger, document, run.entries[document.name].pages)
            if time.time() - last_dropped > DROP_PREVIEWS_EVERY_SECONDS:
                # Newer pictures may belong to shards that are still running.
                drop_previews(run, older_than=last_dropped)
                last_dropped = time.time()

        pending = plan.pending(run)
        for name in listing.unreadable:
            observer.document(run.entries[name])
        Execution(run, read, observer, score).complete(pending, slots)
        redraw_previews(run, slots)
        run.leftovers = dict(leftovers(run.entries.values(), listing, output))
        if settings.prune:
            prune(run.leftovers, ledger, output)
        return write_report(run)
