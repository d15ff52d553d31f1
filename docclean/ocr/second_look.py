"""The tuned recogniser's second look at the phrases that Tesseract was unsure of."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from docclean.cleaning.runner import Runner
from docclean.imaging.geometry import Box
from docclean.imaging.pixels import Pixels, shrink
from docclean.model.architecture import FRAME, INK_AND_PAPER, LINE_HEIGHT, LINE_WIDTH_STEP, window_around
from docclean.ocr.ctc import words_in
from docclean.text import Line, Word

WIDE_GAP = 1.8  # ems: wider than the spaces of justified text


def second_look(runner: Runner, lettering: Pixels, scan: Pixels, box: Box) -> Line:
    """Both images are grey and level, and the box is tight around a short phrase."""
    pixels, frames = line_for_recogniser(lettering, scan, window := window_around(box))
    chances = np.exp(runner.start("recogniser", pixels[None], np.array([frames]))()["scores"][0, :frames])
    pitch, reach = (window[2] - window[0]) / frames, (box[3] - box[1]) / 4
    return [
        Word(text, (window[0] + first * pitch - reach, box[1], window[0] + last * pitch + reach, box[3]), confidence)
        for text, first, last, confidence in words_in(
            chances.argmax(1), chances.max(1), [*runner.architecture.characters, ""]
        )
    ]


def line_for_recogniser(lettering: Pixels, scan: Pixels, window: Box) -> tuple[np.ndarray, int]:
    """Its planes and its number of frames, as training's `cut_strips` gives them, but without torch."""
    left, top, right, bottom = window
    frames = max(round((right - left) * LINE_HEIGHT / (bottom - top) / FRAME), 2)
    size = 2 * FRAME * frames, 2 * LINE_HEIGHT
    across, down = (right - left) / size[0], (bottom - top) / size[1]
    matrix = np.array([[across, 0, left + across / 2 - 0.5], [0, down, top + down / 2 - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    drawn, seen = (
        shrink(cv2.warpAffine(plane, matrix, size, None, flags, cv2.BORDER_REPLICATE), 2) / 255
        for plane in (lettering, scan)
    )
    ink, paper = np.quantile(seen[::2, ::2], INK_AND_PAPER)
    planes = np.array([drawn, ((seen - paper) / max(paper - ink, 0.1) + 1).clip(-0.3, 1.3)], np.float32)
    return np.pad(planes, ((0, 0), (0, 0), (0, -FRAME * frames % LINE_WIDTH_STEP)), constant_values=1), frames


def phrases(line: Line, em: float, longest: float = math.inf) -> Iterator[Line]:
    """A line in pieces, cut at wide gaps and before it grows past `longest` ems."""
    phrase = line[:1]
    for word in line[1:]:
        if abs(word.box[0] - phrase[-1].box[2]) > WIDE_GAP * em or word.box[2] - phrase[0].box[0] > longest * em:
            yield phrase
            phrase = []
        phrase.append(word)
    yield phrase
