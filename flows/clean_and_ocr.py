"""The clean-and-ocr flow."""

import itertools
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
from prefect import task
from prefect.cache_policies import NO_CACHE
from tabulate import tabulate

from docclean.batch import workers
from docclean.batch.claim import claimed_with_ledger
from docclean.batch.find import Source
from docclean.batch.ledger import Entry
from docclean.batch.output import Output
from docclean.batch.run import PAGES_IN_DETAIL, Run, ShardResult, read_shard
from docclean.batch.settings import Settings
from docclean.batch.shards import Job, Shard
from docclean.child import ChildDied
from docclean.errors import DoccleanError
from docclean.ocr.tesseract import require_languages
from evaluation.report.html import keep_worst_previews
from evaluation.report.summary import Summary, headline_table, verdict
from evaluation.report.write import write_report
from evaluation.scoring import score_document
from evaluation.tables import cells
from flows.outcome import Outcome, flow
from flows.progress import printable, progress_bar
from flows.telling import Teller, shard_name

SHOWN = 20  # datasets and failures in the closing summary
PRUNE_EVERY_SECONDS = 120


@task(
    name="read-shard",
    task_run_name=shard_name,  # type: ignore[arg-type]
    cache_policy=NO_CACHE,
    persist_result=False,
)
def shard_task(job: Job, shard: Shard) -> ShardResult | Exception:
    """A fault comes back as a value, since the run decides what to try again."""
    try:
        return read_shard(job, shard)
    except (DoccleanError, ChildDied) as error:
        return error


@flow("clean-and-ocr")
def clean_and_ocr(
    input_dir: Path, output_dir: Path, settings: Settings = Settings(), defaults: Settings | None = None
) -> Outcome:
    """Clean and OCR what is new in a folder, and return the summary of all of it. Fails if a file newly failed.

    `defaults` are the served settings, for whatever `settings` does not name.
    """
    settings = defaults.model_copy(update=settings.model_dump(exclude_unset=True)) if defaults else settings
    source, output = input_dir.expanduser().absolute(), Output(output_dir.expanduser().absolute())
    require_languages(settings.lang)
    settings.check()
    with claimed_with_ledger(source, output) as (listing, ledger), ExitStack() as stack:
        if settings.dask:
            from flows.cluster import cluster  # Dask is optional

            slots, call = stack.enter_context(cluster(settings.dask, shard_task, settings))
        else:
            slots, call = workers.usable_cores(), shard_task
        last_pruned, teller = time.time(), Teller(settings.verbose)

        def execute(job: Job, shard: Shard) -> ShardResult:
            if isinstance(result := call(job=job, shard=shard), Exception):
                raise result
            return result

        def score(document: Source, entry: Entry) -> None:
            nonlocal last_pruned
            score_document(ledger, document, entry.pages)
            if time.time() - last_pruned > PRUNE_EVERY_SECONDS:
                # Newer pictures may belong to shards that are still running.
                worst = [page[:2] for page in itertools.islice(ledger.worst_first(), PAGES_IN_DETAIL)]
                keep_worst_previews(worst, output, older_than=last_pruned)
                last_pruned = time.time()

        with progress_bar("pages") as show:

            def progress(done: int, total: int) -> None:
                show(done, total)
                teller.progress(done, total)

            hooks = score, teller.page, teller.document, progress
            run = Run(Job(output, settings), ledger, listing, settings.workers or slots, execute, *hooks)
            run.complete()
        teller.finished(summary := write_report(run))
    return Outcome(_closing_words(summary, output), summary.exit_code, summary)


def _closing_words(summary: Summary, output: Output) -> str:
    """New failures come first, since Prefect shows the start of a state's message."""

    def listed(failures: pd.DataFrame) -> list[str]:
        return [f"{row.file}: {row.cause} {row.remedy}" for row in failures[:SHOWN].itertuples()]

    table, is_new = headline_table(summary.datasets[:SHOWN]).iloc[:, :9], summary.failures["new"]
    headers = [name.replace(", ", ",\n").replace("Pages ", "Pages\n") for name in table.columns]
    lines = [*listed(summary.failures[is_new]), *[""] * is_new.any().item()]
    lines += [tabulate(cells(table), headers, disable_numparse=True), ""] if len(table) else []
    lines += [verdict(summary.pages), f"{summary.this_run()} {summary.languages()}".strip()]
    noted = summary.notes[summary.notes["file"].isin(summary.pages["file"][summary.pages["this_run"]])]
    lines += [*listed(summary.failures[~is_new]), *(f"{row.file}: {row.note}" for row in noted[:SHOWN].itertuples())]
    return printable("\n".join([*lines, f"Report: {output.report / 'index.html'}"]))
