"""The second engine, on RapidOCR's networks: finding lines of text, telling which way up they are, and reading them."""

import functools
import math
from collections.abc import Iterator

import cv2
import numpy as np

from docclean.imaging.lines import Strip, without_margins
from docclean.imaging.pixels import Pixels, resize, square, to_rgb
from docclean.model.int8 import quantise, shipped_ranges
from docclean.model.runtime import Graph
from docclean.ocr.ctc import words_in
from docclean.ocr.rapid_models import Head, model_files, parted_recogniser, read_model
from docclean.text import Line, Reading, Word

STRIDE = 32  # of the detector
MAYBE_TEXT, THINNEST_CORE, UNCLIP = 0.3, 3, 1.6  # as in RapidOCR
LIKELY_TEXT = 0.6  # the detector's chance somewhere in a line; its mean would fall with a run of dots
MAX_LINES = 20_000
HEIGHT = 48  # pixels, as RapidOCR has it
SKIMMED_HEIGHT, SKIMMED_PITCH = 32, 44  # pixels down, and across for each height: less, and letters would share a frame
LEAST_WIDTH_STEP, WIDTHS_PER_OCTAVE = 32, 8  # OpenVINO prepares anew for each width, and keeps what it prepared
LONGEST_STRIP = 6400
FLIP_WIDTH = 192


class Rapid:
    def __init__(self, folder: str | None = None) -> None:
        self.files = model_files(folder)

    @functools.cached_property
    def _detector(self) -> Graph:
        quantise(model := read_model(self.files["det"]), shipped_ranges(self.files["det"], "det"))
        return Graph(model, keeps_buffers=False)

    @functools.cached_property
    def _classifier(self) -> Graph:
        return Graph(read_model(self.files["cls"]))

    @functools.cached_property
    def _recogniser(self) -> tuple[Graph, Head]:
        trunk, head = parted_recogniser(self.files["rec"])
        quantise(trunk, shipped_ranges(self.files["rec"], "rec"), weight_bits=8)
        return Graph(trunk), head

    def find_lines(self, page: Pixels, scale: float) -> list[Strip]:
        """In the page's own pixels, which the detector sees at `scale`."""
        height, width = (max(round(side * scale), 1) for side in page.shape[:2])
        chances = self._detector(as_input(with_margins(resize(page, width, height))))[0][0, 0]
        stretch = page.shape[1] / width, page.shape[0] / height
        return [Strip.around((corners - STRIDE // 2) * stretch) for corners in _outlines(chances)]

    def upside_down(self, page: Pixels, strip: Strip) -> float:
        """The chance of that, judged by the strip's middle, against the same turned over."""
        middle = resize(strip.middle(FLIP_WIDTH / HEIGHT * 1.5).cut(page, HEIGHT), FLIP_WIDTH, HEIGHT)
        as_it_is, turned = (self._classifier(as_input(view))[0][0, 1] for view in (middle, middle[::-1, ::-1]))
        return float(as_it_is + 1 - turned) / 2

    def read(self, page: Pixels, strip: Strip, mirrored: bool = False) -> Line:
        strip = strip.turned(180) if mirrored else strip
        return self._words(strip, line_image(page, strip, skim=False)[:: -1 if mirrored else 1])

    def skim(self, page: Pixels, strips: list[Strip]) -> Reading:
        """A line for each strip. It is half the work of reading them, and makes more mistakes."""
        by_width = sorted(strips, key=lambda strip: -strip.heights)  # a change of width costs time
        lines = {strip: self._words(strip, line_image(page, strip, skim=True)) for strip in by_width}
        return [lines[strip] for strip in strips]

    def _words(self, strip: Strip, image: Pixels) -> Line:
        step = max(2 ** int(math.log2(image.shape[1])) // WIDTHS_PER_OCTAVE, LEAST_WIDTH_STEP)
        (trunk, head), padding = self._recogniser, -image.shape[1] % step
        padded = cv2.copyMakeBorder(image, 0, 0, 0, padding, cv2.BORDER_CONSTANT, value=[127.5] * 3)
        codes, chances = head(trunk(as_input(padded))[0][0])
        share = padded.shape[1] / len(codes) / image.shape[1]  # of the strip, for each frame
        return [
            Word(text, strip.box_between(first * share, last * share), confidence, strip.angle)
            for text, first, last, confidence in words_in(codes, chances, head.characters)
        ]


def as_input(image: Pixels) -> np.ndarray:
    return cv2.dnn.blobFromImage(to_rgb(image), 1 / 127.5, mean=(127.5,) * 3, swapRB=True)


def with_margins(seen: Pixels) -> Pixels:
    """They let the detector find a line that touches the edge."""
    below, beside = (STRIDE // 2 + -side % STRIDE for side in seen.shape[:2])
    paper = [float(np.median(seen[::8, ::8]))] * 3
    return cv2.copyMakeBorder(seen, STRIDE // 2, below, STRIDE // 2, beside, cv2.BORDER_CONSTANT, value=paper)


def line_image(page: Pixels, strip: Strip, skim: bool) -> Pixels:
    height, pitch = (SKIMMED_HEIGHT, SKIMMED_PITCH) if skim else (HEIGHT, HEIGHT)
    image = without_margins(strip.cut(page, pitch))
    return resize(image, min(image.shape[1], LONGEST_STRIP), height)


def _outlines(chances: np.ndarray) -> Iterator[np.ndarray]:
    """The detector marks the core of each line, which is grown back to the line's corners."""
    cores, smooth = cv2.dilate((chances > MAYBE_TEXT).view(np.uint8), square(2)), cv2.blur(chances, (3, 3))
    for contour in cv2.findContours(cores, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0][:MAX_LINES]:
        centre, sides, angle = cv2.minAreaRect(contour)
        if min(sides) >= THINNEST_CORE:
            corners = cv2.boxPoints((centre, np.add(sides, UNCLIP * np.prod(sides) / sum(sides)).tolist(), angle))
            if Strip.around(corners).cut(smooth, STRIDE).max() > LIKELY_TEXT:
                yield corners


def engine(folder: str | None = None) -> Rapid:
    """One for each process."""
    return _engines(folder)


_engines = functools.cache(Rapid)
