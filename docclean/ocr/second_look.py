"""The tuned recogniser's second look at the phrases that Tesseract was unsure of."""

import itertools
import math
from collections.abc import Iterator

import cv2
import numpy as np
import torch
from torch import Tensor

from docclean.imaging.geometry import Box
from docclean.imaging.pixels import Pixels
from docclean.model.recogniser import Recogniser, cut_strips, window_around
from docclean.text import Line, Reading, Word

BATCH = 12  # larger batches pad their short lines more


@torch.inference_mode()
def second_look(recogniser: Recogniser, lettering: Pixels, scan: Pixels, boxes: list[Box]) -> Reading:
    """Both images are grey and level. Each box is tight around a short phrase."""
    boxes = sorted(boxes, key=lambda box: (box[2] - box[0]) / max(box[3] - box[1], 1))
    lines = []
    for batch in itertools.batched(boxes, BATCH, strict=False):
        windows = list(map(window_around, batch))
        crops, inner = _cropped([lettering, scan], windows)
        strips = cut_strips(crops.to(recogniser.output.weight.device) / 255, list(enumerate(inner)))
        for box, window, frames, scores in zip(batch, windows, strips.frames.tolist(), recogniser(strips).cpu()):
            lines.append(list(_decoded(scores[:frames], list(recogniser.alphabet.spellings), box, window)))
    return list(filter(None, lines))


def _cropped(planes: list[Pixels], windows: list[Box]) -> tuple[Tensor, list[Box]]:
    """(N, planes, H, W) bytes around the windows, and where each lies in its crop. A whole page in floats is slow."""
    boxes = np.array(windows)
    corners = np.floor(boxes[:, :2]) - 1
    size = np.ceil((boxes[:, 2:] - corners).max(0)).astype(int) + 1
    middles = (corners + (size - 1) / 2).tolist()
    crops = np.array([[cv2.getRectSubPix(plane, size.tolist(), middle) for plane in planes] for middle in middles])
    return torch.from_numpy(crops), list(map(tuple, (boxes - np.tile(corners, 2)).tolist()))


def _decoded(scores: Tensor, characters: list[str], box: Box, window: Box) -> Iterator[Word]:
    """A word is as sure as its least sure character."""
    peaks, codes = (part.tolist() for part in scores.max(1))
    glyphs = []
    for code, run in itertools.groupby(range(len(codes)), codes.__getitem__):
        if code < len(characters):
            frames = list(run)
            centre = window[0] + (frames[0] + frames[-1] + 1) / 2 * (window[2] - window[0]) / len(scores)
            glyphs.append((characters[code], centre, math.exp(max(peaks[frame] for frame in frames))))
    reach = (box[3] - box[1]) / 4
    for is_space, word in itertools.groupby(glyphs, lambda glyph: glyph[0] == " "):
        if not is_space:
            letters, centres, chances = zip(*word)
            span = centres[0] - reach, box[1], centres[-1] + reach, box[3]
            yield Word("".join(letters), span, round(100 * min(chances), 1))


def phrases(line: Line, em: float, longest: float = math.inf) -> Iterator[Line]:
    """A line in pieces, cut at wide gaps and before it grows past `longest` ems."""
    phrase = line[:1]
    for word in line[1:]:
        if abs(word.box[0] - phrase[-1].box[2]) > 1.8 * em or word.box[2] - phrase[0].box[0] > longest * em:
            yield phrase
            phrase = []
        phrase.append(word)
    yield phrase
