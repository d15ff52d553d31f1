"""The clean-and-ocr flow."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pandas as pd
from prefect import task
from prefect.cache_policies import NO_CACHE
from tabulate import tabulate

from docclean.batch import workers
from docclean.batch.execute import ShardReader, read_shard
from docclean.batch.output import Output
from docclean.batch.settings import Settings
from docclean.batch.shards import Job, Shard, ShardResult
from docclean.child import ChildDied
from docclean.errors import DoccleanError
from evaluation.report.summary import Summary, headline_table, verdict
from evaluation.tables import cells
from flows.folder import process_folder
from flows.outcome import Outcome, flow
from flows.progress import printable, progress_bar
from flows.telling import Teller, shard_name
lazy from flows.cluster import cluster  # Dask is optional

SHOWN = 20  # datasets and failures in the closing summary


@task(
    name="read-shard",
    task_run_name=shard_name,  # type: ignore[arg-type]
    cache_policy=NO_CACHE,
    persist_result=False,
)
def shard_task(job: Job, shard: Shard) -> ShardResult | Exception:
    """A fault comes back as a value, or Prefect would log its traceback. The run decides what to try again."""
    try:
        return read_shard(job, shard)
    except (DoccleanError, ChildDied) as error:
        return error


@contextmanager
def _shard_tasks(settings: Settings) -> Iterator[tuple[int, ShardReader]]:
    here = nullcontext((workers.usable_cores(), shard_task))
    with cluster(settings.dask, shard_task, settings) if settings.dask else here as (slots, call):

        def read(job: Job, shard: Shard) -> ShardResult:
            if isinstance(result := call(job=job, shard=shard), Exception):
                raise result
            return result

        yield slots, read


@flow("clean-and-ocr")
def clean_and_ocr(
    input_dir: Path, output_dir: Path, settings: Settings = Settings(), defaults: Settings | None = None
) -> Outcome:
    """Clean and OCR what is new in a folder, and return the summary of all of it. Fails if a file newly failed.

    `defaults` are the served settings, for whatever `settings` does not name.
    """
    settings = defaults.model_copy(update=settings.model_dump(exclude_unset=True)) if defaults else settings
    source, output = input_dir.expanduser().absolute(), Output(output_dir.expanduser().absolute())
    with progress_bar("pages") as show:
        teller = Teller(settings.verbose, show)
        summary = process_folder(source, output, settings, _shard_tasks(settings), teller)
    teller.finished(summary)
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
