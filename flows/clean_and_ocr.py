"""The clean-and-ocr flow."""

import itertools
import json
import time
from contextlib import ExitStack
from pathlib import Path

from prefect import task
from prefect.artifacts import create_markdown_artifact, create_table_artifact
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
from evaluation.report.write import summary_markdown, write_report
from evaluation.scoring import score_document
from evaluation.tables import cells, markdown_text
from flows.outcome import Outcome, flow
from flows.progress import progress_bar

SHOWN = 20  # datasets and failures in the closing summary
PRUNE_EVERY_SECONDS = 120


@task(name="read-shard", cache_policy=NO_CACHE, persist_result=False)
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
    """Clean and OCR what is new in a folder, and report on all of it. Fails if a file failed that had not before.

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
        last_pruned = time.time()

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
            run = Run(Job(output, settings), ledger, listing, settings.workers or slots, execute, score, show)
            run.complete()
        summary = write_report(run)
        create_markdown_artifact(summary_markdown(summary), key="docclean-summary")
        datasets = summary.datasets.assign(dataset=summary.datasets["dataset"].map(markdown_text))
        create_table_artifact(json.loads(datasets.to_json(orient="records")), key="docclean-datasets")
    return Outcome(_closing_words(summary, output), summary.exit_code)


def _closing_words(summary: Summary, output: Output) -> str:
    table = headline_table(summary.datasets[:SHOWN]).iloc[:, :9]
    headers = [name.replace(", ", ",\n").replace("Pages ", "Pages\n") for name in table.columns]
    lines = [tabulate(cells(table), headers, disable_numparse=True), ""] if len(table) else []
    lines += [verdict(summary.pages), f"{summary.this_run()} {summary.languages()}".strip()]
    lines += [f"  {row.file}: {row.cause} {row.remedy}" for row in summary.failures[:SHOWN].itertuples()]
    return "\n".join([*lines, f"Report: {output.report / 'index.html'}"])
