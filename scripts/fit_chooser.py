"""Fit the chooser anew, for the default model: fit_chooser.py TRAIN. See docs/model-card.md."""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors.numpy import save_file

from docclean.batch.find import find
from docclean.batch.settings import Settings
from docclean.formats.document import pages_in
from docclean.ocr.chooser import WEIGHTS
from docclean.ocr.features import Evidence
from docclean.pipeline.loading import page_reader
from docclean.pipeline.record import Facts
from docclean.text_files import read_text
from docclean.training.chooser import Examples, examples, fit
from docclean.training.pages import typeset_page

REAL_PAGES = {
    "receipts": 36,
    "typescripts": 14,
    "french-typescripts": 14,
    "french-books": 4,
    "letters": 12,
    "contracts": 5,
    "reports": 7,
}
TYPESET_PAGES = 150

Lesson = tuple[Path, Path] | int
"""A scan and its truth, or the seed of a typeset page."""


def lessons(corpus: Path) -> list[Lesson]:
    chosen = (
        source for name, count in REAL_PAGES.items() for source in Random(1).sample(find(corpus / name).sources, count)
    )
    return [*((source.path, source.truth) for source in chosen if source.truth), *range(TYPESET_PAGES)]


def heard(lesson: Lesson) -> tuple[list[Evidence], str]:
    """In both modes, with the truth."""
    if isinstance(lesson, int):
        pixels, truth = typeset_page(Random(lesson))
    else:
        pixels, truth = np.asarray(next(pages_in(lesson[0])).pixels), read_text(lesson[1])
    readers = (page_reader(Settings(compare=compare)) for compare in (True, False))
    return [reader.hear(pixels, Facts("scan"))[1] for reader in readers], truth


def examples_of(lesson: Lesson) -> list[Examples]:
    modes, truth = heard(lesson)
    return [examples(evidence, truth, is_complete=isinstance(lesson, int)) for evidence in modes]


if __name__ == "__main__":
    with ProcessPoolExecutor(initializer=torch.set_num_threads, initargs=(1,)) as pool:
        found = pool.map(examples_of, lessons(Path(sys.argv[1])))
        features, labels = map(np.concatenate, zip(*(pair for modes in found for pair in modes if len(pair[0]))))
    save_file(fit(features, labels), WEIGHTS)
    print(f"Fitted on {len(features):,} words: {WEIGHTS}")
