"""Reading one document in this process."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from docclean.errors import BadDocument, TransientError
from docclean.formats.document import read_page
from docclean.imaging.pixels import Pixels
from docclean.pipeline.document import Document, PageResult, Scan
from docclean.pipeline.record import Facts
from docclean.pipeline.settings import ReadingSettings
lazy from docclean.pipeline.loading import page_reader

Picture = Image.Image | Pixels


def read(
    source: str | os.PathLike[str] | Picture | Iterable[Picture],
    *,
    pages: str | Iterable[int] | None = None,
    password: str = "",
    **settings: Any,
) -> Document:
    """Clean and read a PDF or an image file, or pages given as Pillow images or arrays.

    `pages` count from 1. `settings` are those of ReadingSettings, such as lang="de" or compare=False.
    A page that fails is in the document's `failures`, with a warning.
    """
    if isinstance(source, str | os.PathLike):
        scan = Scan(Path(source).expanduser().absolute(), password)
    else:
        pictures = [source] if isinstance(source, Image.Image | np.ndarray) else source
        scan = Scan([Image.fromarray(each) if isinstance(each, np.ndarray) else each.copy() for each in pictures])
    signature = scan.signature()
    document = Document(scan, signature, read_pages(scan, scan.numbers(pages), ReadingSettings(**settings)))
    for number, cause in document.failures.items():
        warnings.warn(f"Page {number}: {cause}", stacklevel=2)
    return document


def read_pages(scan: Scan, numbers: Iterable[int], settings: ReadingSettings) -> list[PageResult]:
    reader, results = page_reader(settings), []
    with scan.open() as file:
        for number in numbers:
            try:
                result = reader(read_page(file, number, read_line=reader.read_line))
                results.append(PageResult(number, result.facts, result.layout))
            except (BadDocument, TransientError) as error:
                results.append(PageResult(number, Facts("failed", flags=[str(error)]), None))
    return results
