"""Inputs for benchmarks, made from a folder of scans."""

import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path
from random import Random

import pymupdf
from PIL import Image

from docclean.batch.find import find
from docclean.formats import pictures
from docclean.formats.document import pages_in
from docclean.formats.text_layer import add_object
from docclean.imaging.pixels import Pixels, is_bilevel, to_grey, to_png
from docclean.training.typeset import typeset


@dataclass(frozen=True)
class Inputs:
    scans: Path
    work: Path
    pages: int
    repeats: int

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        (self.work / name).mkdir(parents=True)
        return self.work / name

    def pixels(self, count: int) -> list[Pixels]:
        found = (page.pixels for source in find(self.scans).sources for page in pages_in(source.path))
        return list(itertools.islice(itertools.cycle(page for page in found if page is not None), count))

    def one_pdf(self, pages: list[Pixels]) -> Path:
        """A folder with one PDF whose pages are 11 inches on their long side."""
        pdf, folder = pymupdf.open(), self.fresh("pdf")
        for pixels in pages:
            points = 792 / max(pixels.shape)
            picture = pictures.lossless(pixels) if is_bilevel(pixels) else pictures.within(pixels, pixels.size / 8)
            page = pdf.new_page(width=pixels.shape[1] * points, height=pixels.shape[0] * points)
            page.insert_image(page.rect, xref=add_object(pdf, picture.entries, picture.stream))
        pdf.save(folder / "scans.pdf")
        return folder

    def many_files(self, pages: list[Pixels]) -> Path:
        folder = self.fresh("files")
        for number, pixels in enumerate(pages):
            (folder / f"{number:05}.png").write_bytes(to_png(pixels))
        return folder


def letter_page() -> Image.Image:
    """8.5 x 11 inches at 300 dpi on grey paper, so that no tile is skipped as blank."""
    return Image.fromarray(to_grey(typeset(Random(1), 3300, 2550).page).clip(0, 230))
