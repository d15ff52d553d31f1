"""The paper's Tables 2 and 3 and the tables against truth, from one row for each page and system."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evaluation.metrics import word_error
from evaluation.report.summary import WORSE_BY, spread
from evaluation.tables import cell

RESAMPLES = 1000
F1_COUNTS = ["right", "found", "wanted"]
MEASURES: dict[str, tuple[list[str], Callable[..., NDArray]]] = {
    "word error %": (F1_COUNTS, word_error),
    "deterioration %": (["deterioration"], np.asarray),
    "PSNR, dB": (["psnr"], np.asarray),
    "improvement %": (["improvement"], np.asarray),
}
"""The columns of each, and the function of their means."""
RANKED_BY = "word error %", "deterioration %"


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    figures: pd.DataFrame
    """An interval's ends are in the columns 'NAME low' and 'NAME high'."""
    systems_across: bool = False

    @property
    def shown(self) -> pd.DataFrame:
        """With each interval beside its mean."""
        table = self.figures.astype(object).map(cell)
        for name in [name for name in table if f"{name} low" in table]:
            interval = " [" + table.pop(f"{name} low") + ", " + table.pop(f"{name} high") + "]"
            table[name] += interval.where(self.figures[name].notna(), "")
        if not self.systems_across:
            return table
        blocks = [part.set_index("system").drop(columns="dataset").T for _, part in table.groupby("dataset")]
        across = pd.concat(blocks, keys=sorted(set(table["dataset"])), names=["dataset", "measure"])
        return across.rename_axis(columns=None).reset_index()


def with_interval(
    name: str, pages: pd.DataFrame, of_means: Callable[..., NDArray] = lambda mean: mean
) -> dict[str, float]:
    """A statistic of the columns' means, and its 95% bootstrap interval over pages."""
    values = pages.dropna().to_numpy(float)
    if not len(values):
        return dict.fromkeys([name, f"{name} low", f"{name} high"], np.nan)
    random = np.random.default_rng(0)
    means = np.array([values[random.integers(len(values), size=len(values))].mean(0) for _ in range(RESAMPLES)])
    low, high = np.percentile(of_means(*means.T), [2.5, 97.5])
    return {name: float(of_means(*values.mean(0))), f"{name} low": low, f"{name} high": high}


def tables_of(rows: pd.DataFrame, reference: str) -> Iterator[Table]:
    """Every system is compared, page by page, with the `reference`."""

    def by_system(part: pd.DataFrame, figures: Callable[[pd.DataFrame], dict]) -> pd.DataFrame:
        groups = part.groupby(["dataset", "system"], sort=False)
        table = pd.DataFrame([{"dataset": key[0], "system": key[1]} | figures(pages) for key, pages in groups])
        return table.sort_values("dataset", kind="stable", ignore_index=True)

    rows = rows.reindex(columns=rows.columns.union(["deterioration", "improvement", "psnr", *F1_COUNTS], sort=False))
    if ranks := list(_ranks(rows[rows["system"] != "original"])):
        yield Table("ranks", "Systems in order, and those that the pages cannot tell apart", pd.DataFrame(ranks))
    if len(part := rows[rows["right"].notna()]):
        part = part.assign(error=word_error(*(part[name].to_numpy() for name in F1_COUNTS)))
        yield Table("truth", "Error against truth", by_system(_beside(part, "raw"), _truth_figures))
    if len(part := _beside(rows[rows["system"] != "original"], reference).query("system != @reference")):
        title = f"Each system less {reference}, on the same pages"
        yield Table("paired", title, by_system(part, _paired_figures).dropna(axis=1, how="all"))
    if len(part := rows[rows["deterioration"].notna() & (rows["system"] != "original")]):
        table = by_system(
            part, lambda pages: _paper_figures(pages, "deterioration") | with_interval("PSNR, dB", pages[["psnr"]])
        )
        yield Table("table2", "Table 2: deterioration against the clean original", table, systems_across=True)
    if len(part := rows[rows["improvement"].notna() & (rows["system"] != "raw")]):
        table = by_system(part, lambda pages: _paper_figures(pages, "improvement"))
        yield Table("table3", "Table 3: improvement, which is any change from raw", table, systems_across=True)


def _beside(rows: pd.DataFrame, system: str) -> pd.DataFrame:
    """Each row with that system's figures for its page, in columns named 'NAME_other'."""
    return rows.merge(rows[rows["system"] == system], on=["dataset", "file", "page"], suffixes=("", "_other"))


def _difference(pages: pd.DataFrame, measure: str) -> dict[str, float]:
    """Pages differ far more than systems do, so only an interval of the difference can rank them."""
    columns, of_means = MEASURES[measure]

    def gap(*means: NDArray) -> NDArray:
        return of_means(*means[: len(columns)]) - of_means(*means[len(columns) :])

    return with_interval(measure, pages[[*columns, *(f"{name}_other" for name in columns)]], gap)


def _paired_figures(pages: pd.DataFrame) -> dict[str, float]:
    return {name: value for measure in MEASURES for name, value in _difference(pages, measure).items()}


def _ranks(rows: pd.DataFrame) -> Iterator[dict[str, str | float]]:
    """Best first. Two systems are tied if the interval of their difference holds 0."""
    for (dataset, of_dataset), measure in itertools.product(rows.groupby("dataset"), RANKED_BY):
        columns, of_means = MEASURES[measure]
        pages = of_dataset.dropna(subset=columns)
        means = pages.groupby("system", sort=False)[columns].mean()
        errors = pd.Series(of_means(*means.to_numpy(float).T), means.index).sort_values(kind="stable")
        ties: dict[str, list[str]] = {system: [] for system in errors.index}
        for ours, theirs in itertools.combinations(ties, 2):
            _, low, high = _difference(_beside(pages, theirs).query("system == @ours"), measure).values()
            if low <= 0 <= high:
                ties[ours].append(theirs)
                ties[theirs].append(ours)
        for system, tied in ties.items():
            figures = {"system": system, "value": errors[system], "tied with": ", ".join(tied)}
            yield {"dataset": str(dataset), "measure": measure} | figures


def conclusion(tables: list[Table]) -> str:
    """By the mean over datasets, among the rows that every dataset has."""
    if (truth := next((table.figures for table in tables if table.name == "truth"), None)) is None:
        return "No page has truth, so these tables show how much each system changes, and not which is right."
    errors = truth.pivot(index="system", columns="dataset", values="word error %").dropna().mean(axis=1)
    others = errors.drop(["raw", "original"], errors="ignore").sort_values()
    ranked = ", then ".join(f"{name} with {error:.1f}%" for name, error in others[:2].items())
    return f"Tesseract alone has a word error of {errors['raw']:.1f}%. The least among the others: {ranked}."


def _paper_figures(pages: pd.DataFrame, measure: str) -> dict[str, float]:
    figures = spread(pages[measure])
    return with_interval(f"mean {measure} %", pages[[measure]]) | {
        "maximum %": figures["max"],
        "% of pages above 5%": figures["above_5"],
        "% of pages above 10%": figures["above_10"],
    }


def _truth_figures(pages: pd.DataFrame) -> dict[str, float]:
    def rate(edits: NDArray, length: NDArray) -> NDArray:
        return 100 * edits / np.maximum(length, 1e-9)

    return {
        "pages": len(pages),
        **with_interval("word error %", pages[F1_COUNTS], word_error),
        **with_interval("token error %", pages[[f"{name}_tokens" for name in F1_COUNTS]], word_error),
        **with_interval("WER %", pages[["word_edits", "words"]], rate),
        **with_interval("CER %", pages[["character_edits", "characters"]], rate),
        "right words": int(pages["right"].sum()),
        "wrong digits": int(pages["wrong_digits"].sum()),
        "% of pages worse than raw": 100 * (pages["error"] > pages["error_other"] + WORSE_BY).mean(),
    }
