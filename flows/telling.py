"""Telling Prefect's operator how a run goes. Names and figures go out, and never a page's text."""

import json
import time
from collections.abc import Callable
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)

from docclean.batch.execute import Observer
from docclean.batch.ledger import Entry
from docclean.batch.shards import Shard
from docclean.pipeline.record import PageRecord
from evaluation.report.summary import Summary, counted
from evaluation.report.write import summary_markdown
from evaluation.tables import markdown_text
from flows.progress import printable

UPDATE_EVERY_SECONDS = 5


class Teller(Observer):
    def __init__(self, verbose: bool, show: Callable[[int, int], None]) -> None:
        self.log, self.verbose, self.show, self._updated = get_run_logger(), verbose, show, time.monotonic()
        self._progress = create_progress_artifact(0, key="docclean-progress", description="Pages read")

    def page(self, name: str, page: PageRecord) -> None:
        if self.verbose:
            self.log.info(printable(f"{name}, page {page.number}: {page.facts.steps()}"))

    def document(self, entry: Entry) -> None:
        if entry.state == "done":
            self.log.info(printable(f"{entry.name}: {counted(entry.pages, 'page')} done. {entry.note}".strip()))
        else:
            self.log.warning(printable(f"{entry.name} failed. {entry.cause} {entry.remedy}"))

    def progress(self, done: int, total: int) -> None:
        self.show(done, total)
        if total and time.monotonic() - self._updated > UPDATE_EVERY_SECONDS:
            update_progress_artifact(self._progress, 100 * done / total, f"{done} of {total} pages read")  # type: ignore[arg-type]
            self._updated = time.monotonic()

    def finished(self, summary: Summary) -> None:
        update_progress_artifact(self._progress, 100, markdown_text(summary.this_run()))  # type: ignore[arg-type]
        create_markdown_artifact(summary_markdown(summary), key="docclean-summary")
        datasets = summary.datasets.assign(dataset=summary.datasets["dataset"].map(markdown_text))
        create_table_artifact(json.loads(datasets.to_json(orient="records")), key="docclean-datasets")


def shard_name(parameters: dict[str, Any]) -> str:
    shard: Shard = parameters["shard"]
    names = list(dict.fromkeys(page.source.name for page in shard))
    pages = f"page {shard[0].number}" if len(shard) == 1 else f"pages {shard[0].number}-{shard[-1].number}"
    return printable(f"{names[0]}, {pages}" if len(names) == 1 else ", ".join(names))
