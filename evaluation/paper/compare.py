"""Comparing systems over datasets, and writing every table and figure."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from docclean.access import Readers
from docclean.batch import workers
from docclean.batch.claim import claimed
from docclean.batch.output import Output
from docclean.child import ChildDied
from docclean.errors import BadDocument, SetupError, TransientError
from docclean.pipeline.settings import ReadingSettings
from evaluation.paper import readings
from evaluation.paper.datasets import Sample, find_samples
from evaluation.paper.figures import draw_figures
from evaluation.paper.results import Table, conclusion, tables_of
from evaluation.paper.settings import EvaluationSettings
from evaluation.report.html import templates
from evaluation.tables import as_csv, as_latex, as_markdown


def compare(
    datasets: Path, target: Path, settings: EvaluationSettings, on_progress: Callable[[int, int], None]
) -> tuple[list[Table], dict[str, str]]:
    """Returns the tables, and why each file was left out that was."""
    output = Output(target)

    def measure(sample: Sample) -> list[dict[str, Any]]:
        try:
            return workers.call(readings.measure, sample, settings, output.state / "readings")
        except (BadDocument, TransientError, ChildDied) as error:
            left_out[sample.source.name] = str(error)
            return []

    with claimed(datasets, output):
        wanted = settings.workers or workers.usable_cores()
        with workers.threads(workers.processes_for(ReadingSettings(device=settings.device), wanted)) as pool:
            workers.call(readings.prepare, settings)
            samples, left_out = find_samples(datasets, settings.pages, settings.damage)
            rows = []
            for done, found in enumerate(pool.map(measure, samples), 1):
                rows += found
                on_progress(done, len(samples))
            if not rows:
                raise SetupError(f"No page in {datasets} could be read: {next(iter(left_out.values()))}")
            readable = [sample for sample in samples if sample.source.name not in left_out]
            figures, gates = workers.call(draw_figures, readable, settings, output)
        tables = list(tables_of(pd.DataFrame(rows), next(iter(settings.named_models), "raw")))
        if gates:
            tables.append(
                Table("gates", "Classifier and gates, on patches with one kind of damage", pd.DataFrame(gates))
            )
        write_text = partial(output.write, readers=Readers.of(output.state, target))
        write_text(target / "pages.csv", as_csv(pd.DataFrame(rows)))
        for table in tables:
            write_text(target / f"{table.name}.csv", as_csv(table.figures))
            write_text(target / f"{table.name}.md", as_markdown(table.shown))
            write_text(target / f"{table.name}.tex", as_latex(table.shown))
        page = templates.get_template("comparison.html")
        write_text(target / "index.html", page.render(conclusion=conclusion(tables), tables=tables, figures=figures))
    return tables, left_out
