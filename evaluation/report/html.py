"""The HTML report. It opens from the folder with no server, and only its search index grows with the pages."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from rapidfuzz.distance import Levenshtein

from docclean.batch.ledger import Ledger
from docclean.batch.output import Output, page_tag, pdf_name, tag_of
from docclean.batch.run import PAGES_IN_DETAIL
from docclean.files import write_text
from evaluation.report.summary import NEEDS_A_PERSON, Summary, headline_table, verdict
from evaluation.tables import cell, cells

LISTED = 200
PLOTTED_DATASETS = 12
MAX_DIFF_WORDS = 5000
BIN_EDGES = [0, 2, 5, 10, 20, 40, np.inf]
LISTED_FIGURES = ["delivered_word_error", "confidence", "mismatch"]

templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
templates.filters |= {"cell": cell, "cells": cells, "tag": tag_of}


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
        render(
            page["link"],
            "page.html",
            page=page,
            pdf=_pdf_link(name, number),
            preview=page_tag(name, number) if output.preview(name, number, "removed").exists() else None,
            compared=texts.raw is not None,
            diff=word_diff(texts.delivered if texts.raw is None else texts.raw, texts.delivered),
            worse=worst[rank - 1]["link"] if rank else None,
            better=worst[rank + 1]["link"] if rank + 1 < len(worst) else None,
        )
    table, rows = headline_table(summary.datasets), _rows(pages)
    write("pages.js", f"showPages({json.dumps(rows, separators=(',', ':'))})")
    for position, (dataset, part) in enumerate(pages.groupby("dataset")):
        listed = [rows[index] for index in part.index[:LISTED]]
        overview: dict[str, Any] = {
            "verdict": verdict(part),
            "table": table[position : position + 1],
            "plots": _plots(part),
        }
        render(
            f"datasets/{tag_of(str(dataset))}.html",
            "overview.html",
            dataset=dataset,
            rows=listed,
            total=len(part),
            **overview,
        )
    overview = {"verdict": verdict(pages), "table": table, "plots": _plots(pages), "summary": summary}
    render("index.html", "overview.html", dataset=None, rows=rows[:LISTED], total=len(pages), **overview)
    for folder in ("pages", "datasets"):
        for stale in set((output.report / folder).glob("[0-9a-f]" * 16 + "*.html")) - written:
            stale.unlink()


def keep_worst_previews(worst: list[tuple[str, int]], output: Output, older_than: float = float("inf")) -> None:
    """Pictures of every page would outgrow the PDFs."""
    kept = {page_tag(name, number) for name, number in worst}
    for picture in output.previews.glob("[0-9a-f]" * 16 + "-*.jpg"):
        if picture.name.rpartition("-")[0] not in kept and picture.stat().st_mtime < older_than:
            picture.unlink()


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
        "c": pages["concern"] >= NEEDS_A_PERSON,
        "r": pages["this_run"],
        "w": pages["damage"].astype(str).str.contains("watermark"),
        "b": pages["kind"] == "blank",
    }
    filters = ["".join(letter for letter, passed in zip(passes, row) if passed) for row in zip(*passes.values())]
    figures = (pages[name].map(cell) for name in LISTED_FIGURES)
    remarks = pages["flags"].where(pages["flags"] != "", pages["kind"].replace("scan", ""))
    columns = pages["link"], pages["dataset"], filters, pages["file"], pages["page"], *figures, pages["damage"], remarks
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


def word_diff(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Stretches of text, each marked 'same', 'del' or 'ins'. Line breaks follow `after`."""
    old = before.split()[:MAX_DIFF_WORDS]
    new = [word + end for line in after.splitlines() for word, end in _with_ends(line.split())][:MAX_DIFF_WORDS]
    for change in Levenshtein.opcodes(old, [word[:-1] for word in new]):
        if change.tag in ("replace", "delete"):
            yield "del", " ".join(old[change.src_start : change.src_end]) + " "
        if change.tag != "delete":
            yield "same" if change.tag == "equal" else "ins", "".join(new[change.dest_start : change.dest_end])


def _with_ends(words: list[str]) -> Iterator[tuple[str, str]]:
    return zip(words, " " * (len(words) - 1) + "\n")
