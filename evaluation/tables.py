"""Tables as CSV, Markdown and LaTeX. Names come from users, and stay text in each."""

import re
from typing import Any

import pandas as pd

MISSING = "–"


def cell(value: Any) -> str:
    if pd.isna(value):
        return MISSING
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def cells(table: pd.DataFrame) -> list[list[str]]:
    return [[cell(value) for value in row] for row in table.astype(object).itertuples(index=False)]


def as_csv(table: pd.DataFrame) -> str:
    """An apostrophe stops a spreadsheet from running a cell as a formula."""
    formula = r"^(?=\s*[=+\-@]|[\t\r])"
    safe = table.rename(columns=lambda name: re.sub(formula, "'", name))
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).replace(formula, "'", regex=True)
    return safe.round(3).to_csv(index=False, lineterminator="\r\n")


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#!]|:(?=//)|(?<=www)\.)", r"\\\1", " ".join(text.split()))


def as_markdown(table: pd.DataFrame) -> str:
    lines = [list(table.columns), *cells(table)]
    header, *rows = ("| " + " | ".join(map(markdown_text, row)) + " |\n" for row in lines)
    return header + "|---" * len(table.columns) + "|\n" + "".join(rows)


def as_latex(table: pd.DataFrame) -> str:
    texts = pd.DataFrame(cells(table), columns=table.columns)
    return texts.style.hide().format(escape="latex").format_index(escape="latex", axis=1).to_latex(hrules=True)
