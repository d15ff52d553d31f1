"""The evaluate flow."""

from pathlib import Path

from prefect.artifacts import create_markdown_artifact

from docclean.errors import SOME_FILES_FAILED
from evaluation.paper.compare import compare
from evaluation.paper.results import conclusion
from evaluation.paper.settings import EvaluationSettings
from evaluation.tables import as_markdown
from flows.outcome import Outcome, flow
from flows.progress import progress_bar


@flow("evaluate")
def evaluate(datasets: Path, output_dir: Path, settings: EvaluationSettings = EvaluationSettings()) -> Outcome:
    """Compare models over datasets, and write the paper's tables and figures."""
    with progress_bar("pages") as show:
        tables, left_out = compare(datasets.absolute(), output_dir.absolute(), settings, show)
    for table in tables:
        create_markdown_artifact(f"# {table.title}\n\n{as_markdown(table.shown)}", key=f"docclean-{table.name}")
    lines = [*(f"Left out {name}: {cause}" for name, cause in left_out.items()), conclusion(tables)]
    return Outcome(
        "\n".join([*lines, f"Tables and figures: {output_dir / 'index.html'}"]), SOME_FILES_FAILED if left_out else 0
    )
