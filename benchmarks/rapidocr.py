"""RapidOCR on every page of a PDF, with a process for each core."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from docclean.formats.document import open_document, read_page
from evaluation import peer


def text_of(path: Path, number: int) -> str:
    with open_document(path) as document:
        pixels = read_page(document, number).pixels
    assert pixels is not None
    return peer.read(pixels)


if __name__ == "__main__":
    with open_document(path := Path(sys.argv[1])) as document, ProcessPoolExecutor() as pool:
        print(*pool.map(partial(text_of, path), range(1, len(document) + 1)), sep="\f")
