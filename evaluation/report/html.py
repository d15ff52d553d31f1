"""The HTML report. It opens from the folder with no server, and only its search index grows with the pages."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from docclean.batch.find import dataset_of
from docclean.batch.ledger import Ledger
from docclean.batch.output import Output, output_name, page_tag, pdf_name, tag_of
from docclean.files import write_text
from docclean.formats.layout import PageLayout
from evaluation.report.page_text import marked_lines, word_diff
from evaluation.report.pictures import PAGES_IN_DETAIL
from evaluation.report.summary import HEADINGS, Summary, headline_table, made_worse, to_check, verdict
from evaluation.tables import MISSING, cell, cells

LISTED = 200
PLOTTED_DATASETS = 12
BIN_EDGES = [0, 2, 5, 10, 20, 40, np.inf]
LISTED_FIGURES = ["delivered_word_error", "confidence", "mismatch"]
DAMAGE = {"salt_pepper": "speckle", "fade": "fading"}
KINDS = {
    "scan": "scan",
    "mixed": "digital, with pictures that were read",
    "digital": "digital",
    "blank": "blank",
    "unread": "marks, but no legible word",
    "failed": "failed",
}


def damage_in_words(names: str) -> str:
    return ", ".join(DAMAGE.get(name, name) for name in names.split(", "))


templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
templates.filters |= {"cell": cell, "cells": cells, "tag": tag_of, "damage": damage_in_words}
templates.globals |= {"kinds": KINDS, "capitalised": str.capitalize}


def write_html(summary: Summary, ledger: Ledger, output: Output) -> None:
    written: set[Path] = set()

    def write(name: str, text: str) -> None:
        written.add(output.report / name)
        write_text(output.report / name, text, output.scratch, durable=False)

    def render(name: str, template: str, **values: Any) -> None:
        write(name, templates.get_template(template).render(values, up="../" * name.count("/"), listed=LISTED))

    pages = summary.pages.assign(link=_links(summary.pages))
    worst = pages[:PAGES_IN_DETAIL].to_dict("records")
    for rank, page in enumerate(worst):
        name, number, texts = page["file"], page["page"], ledger.texts(page["file"], page["page"])
        lines = marked_lines(PageLayout.unpack(ledger.layout(name, number)))
        render(
            page["link"],
            "page.html",
            page=page,
            pdf=_pdf_link(name, number),
            text_file=f"../text/{quote(output_name(name))}.txt",
            lines=lines,
            marks=[mark for line in lines for _, mark in line if mark],
            preview=page_tag(name, number) if output.preview(name, number, "before").exists() else None,
            restored=output.preview(name, number, "removed").exists(),
            compared=texts.raw is not None,
            diff=word_diff(texts.raw or "", texts.delivered),
            worse=worst[rank - 1]["link"] if rank else None,
            better=worst[rank + 1]["link"] if rank + 1 < len(worst) else None,
        )
    table, rows, failed = _delivered_first(headline_table(summary.datasets)), _rows(pages), _failed_rows(summary)
    write("pages.js", f"showPages({json.dumps(failed + rows, separators=(',', ':'))})")

    def overview(name: str, part: pd.DataFrame, **values: Any) -> None:
        listed, about = [rows[index] for index in part.index[:LISTED]], {"verdict": verdict(part), "total": len(part)}
        render(name, "overview.html", rows=listed, worse=made_worse(part).any(), plots=_plots(part), **about, **values)

    for position, (dataset, part) in enumerate(pages.groupby("dataset")):
        own_row, within = table[position : position + 1], f"?{urlencode({'dataset': dataset})}"
        overview(f"datasets/{tag_of(str(dataset))}.html", part, dataset=dataset, table=own_row, within=within)
    failures = summary.failures.assign(new=summary.failures["new"].map({True: "New", False: "Reported before"}))
    failures = failures.rename(columns={"new": "status"})
    overview("index.html", pages, dataset=None, table=table, within="", summary=summary, failures=failures)
    for folder in ("pages", "datasets"):
        for stale in set((output.report / folder).glob("[0-9a-f]" * 16 + "*.html")) - written:
            stale.unlink()


def _delivered_first(table: pd.DataFrame) -> pd.DataFrame:
    """So that a narrow screen shows it."""
    first = [
        name for name in ("Dataset", HEADINGS["delivered_word_error"], HEADINGS["raw_word_error"]) if name in table
    ]
    return table[[*first, *table.columns.drop(first)]]


def _failed_rows(summary: Summary) -> list[list[Any]]:
    return [
        ["index.html#failures", dataset_of(name), "cf", name, *[MISSING] * 4, "", f"failed: {cause}"]
        for name, cause in zip(summary.failures["file"], summary.failures["cause"])
    ]


def _pdf_link(name: str, number: int) -> str:
    return f"../pdf/{quote(pdf_name(name))}#page={number}"


def _links(pages: pd.DataFrame) -> list[str]:
    return [
        f"pages/{page_tag(name, number)}.html" if rank < PAGES_IN_DETAIL else _pdf_link(name, number)
        for rank, (name, number) in enumerate(zip(pages["file"], pages["page"]))
    ]


def _rows(pages: pd.DataFrame) -> list[list[Any]]:
    """For each page: its link, its dataset, the filters it passes, and then the cells that are shown."""
    passes = {
        "c": to_check(pages),
        "h": made_worse(pages),
        "u": pages["kind"] == "unread",
        "f": pages["flags"] != "",
        "r": pages["this_run"],
        "w": pages["damage"].astype(str).str.contains("watermark"),
        "b": pages["kind"] == "blank",
    }
    filters = ["".join(letter for letter, passed in zip(passes, row) if passed) for row in zip(*passes.values())]
    figures = (pages[name].map(cell) for name in LISTED_FIGURES)
    remarks = pages["flags"].where(pages["flags"] != "", pages["kind"].map(KINDS | {"scan": ""}))
    damage = pages["damage"].map(damage_in_words)
    columns = pages["link"], pages["dataset"], filters, pages["file"], pages["page"], *figures, damage, remarks
    return [list(row) for row in zip(*columns)]


def _plots(pages: pd.DataFrame) -> list[dict[str, Any]]:
    """For the largest datasets, how many pages fall in each band of error, or of mismatch where there is no truth."""
    plots = []
    labels = [f"{low}–{high}" if high < np.inf else f"{low}+" for low, high in zip(BIN_EDGES, BIN_EDGES[1:])]
    for dataset in sorted(pages["dataset"].value_counts().index[:PLOTTED_DATASETS]):
        part = pages[(pages["dataset"] == dataset) & (pages["kind"] != "digital")]
        if part["delivered_word_error"].count():
            measure, columns = "word error", {"raw": "raw_word_error", "delivered": "delivered_word_error"}
        else:
            measure, columns = "mismatch", {"cleaned against raw": "mismatch"}
        series = {name: np.histogram(part[column].dropna(), BIN_EDGES)[0].tolist() for name, column in columns.items()}
        if tallest := max(map(max, series.values())):
            plots.append(
                {"dataset": dataset, "measure": measure, "labels": labels, "series": series, "tallest": tallest}
            )
    return plots
