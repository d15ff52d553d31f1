"""The tuned recogniser's second look at lines that Tesseract was unsure of, and at lettering it passed over."""

import re
import statistics
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
import torch

from docclean.cleaning.devices import autocast
from docclean.imaging.geometry import Box
from docclean.imaging.measure import TARGET_EM
from docclean.imaging.pixels import Pixels
from docclean.model.recogniser import Recogniser, cut_strips, window_around
from docclean.ocr.decoding import decode
from docclean.ocr.dictionary import is_word
from docclean.text import SURE, Line, Reading, box_of, confidence_of, is_tall, joined, words_of

BEYOND_DOUBT = 94
MAX_PHRASE = 14  # in heights: the recogniser was tuned on short stretches, and a page is never quite flat
BATCH = 12  # larger batches pad their short lines more
SHRINK = 2
INK, LEAST_ROW = 150, 14


class SecondLook:
    def __init__(self, recogniser: Recogniser) -> None:
        self.recogniser = recogniser

    def __call__(self, lettering: Pixels, scan: Pixels, reading: Reading) -> Reading:
        """Both images are level, and `reading` is Tesseract's of the lettering."""
        planes = np.stack([lettering, scan])
        unsure = [box_of(phrase) for line in reading for phrase in _phrases(line) if _is_unsure(phrase)]
        unread = list(_unread(lettering, reading))
        level = [box for box in (*unsure, *unread) if box[3] - box[1] < 2.5 * TARGET_EM or not is_tall(box)]
        rows = [row for box in level for row in _rows(lettering, box)]
        lines = self._read(planes, rows)
        lines += [self._read_column(planes, box) for box in (*unsure, *unread) if box not in level]
        return list(filter(None, lines))

    def _read_column(self, planes: Pixels, box: Box) -> Line:
        """A filing number printed up or down the margin, or a table's column of single marks."""
        left, top, right, bottom = (round(side) for side in box)
        x, y = min(max(left, 0), 24), min(max(top, 0), 24)
        part = planes[:, max(top - y, 0) : bottom + y, max(left - x, 0) : right + x]
        part = np.pad(
            part,
            [
                (0, 0),
                (0, max(bottom - top + 2 * y - part.shape[1], 0)),
                (0, max(right - left + 2 * x - part.shape[2], 0)),
            ],
            "edge",
        )
        turned = [np.rot90(part, turns, (1, 2)).copy() for turns in (1, 3)]
        best = max(
            (self._read(each, [(y, x, y + bottom - top, x + right - left)])[0] for each in turned), key=confidence_of
        )
        rows = _rows(planes[0], box)
        stacked = words_of(self._read(planes, rows)) if len(rows) > 1 else []
        if not best or (len(stacked) >= len(rows) and confidence_of(stacked) > confidence_of(best)):
            return stacked
        word = replace(joined(best), box=box)
        # Numbering machines space their digits widely, and the serif of their 7 reads as an apostrophe.
        return [replace(word, text=digits) if (digits := re.sub("[ ']", "", word.text)).isdigit() else word]

    @torch.inference_mode()
    def _read(self, planes: Pixels, boxes: list[Box]) -> list[Line]:
        windows = [window_around(box) for box in boxes]
        by_length = sorted(
            range(len(boxes)), key=lambda n: (windows[n][2] - windows[n][0]) / (windows[n][3] - windows[n][1])
        )
        lines: list[Line] = [[] for _ in boxes]
        device = self.recogniser.output.weight.device
        images = torch.from_numpy(planes).to(device)[None] / 255
        for start in range(0, len(boxes), BATCH):
            batch = by_length[start : start + BATCH]
            strips = cut_strips(images, [(0, windows[n]) for n in batch])
            with autocast(device):
                scores = self.recogniser(strips).cpu()
            for n, frames, line in zip(batch, strips.frames.tolist(), scores):
                lines[n] = list(decode(line[:frames], self.recogniser, boxes[n], windows[n]))
        return lines


def _is_unsure(phrase: Line) -> bool:
    def is_plain(text: str) -> bool:
        return len(text) > 1 and is_word(text.rstrip(".,:;"))

    return any(word.confidence < (SURE if is_plain(word.text) else BEYOND_DOUBT) for word in phrase)


def _rows(lettering: Pixels, box: Box) -> list[Box]:
    """Tesseract sometimes takes several lines for one."""
    left, top, right, bottom = (max(round(side), 0) for side in box)
    ink = lettering[top:bottom, left:right] < INK
    runs = np.flatnonzero(np.diff(ink.any(1), prepend=False, append=False)).reshape(-1, 2).tolist()
    rows: list[Box] = [
        (left + int(columns[0]), top + start, left + int(columns[-1]) + 1, top + stop)
        for start, stop in runs
        if stop - start >= LEAST_ROW
        for columns in [np.flatnonzero(ink[start:stop].any(0))]
    ]
    return rows if len(rows) > 1 else [box]


def _phrases(line: Line) -> Iterator[Line]:
    """A line in pieces, cut at wide gaps and before it grows long."""
    height, phrase = max(statistics.median(word.height for word in line), TARGET_EM / 2), line[:1]
    for word in line[1:]:
        if word.box[0] - phrase[-1].box[2] > 2.5 * height or word.box[2] - phrase[0].box[0] > MAX_PHRASE * height * 1.2:
            yield phrase
            phrase = []
        phrase.append(word)
    yield phrase


def _unread(lettering: Pixels, reading: Reading) -> Iterator[Box]:
    """Rows and columns of letter-sized marks that lie in no word."""
    ink = (lettering[::SHRINK, ::SHRINK] < INK).view(np.uint8)
    for word in words_of(reading):
        left, top, right, bottom = (round(side / SHRINK) for side in word.box)
        ink[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3] = 0
    if not ink.any():
        return
    for upright in (False, True):
        reach = np.ones((1, 13) if upright else (11, 1), np.uint8)
        blobs = cv2.findContours(
            cv2.morphologyEx(ink, cv2.MORPH_CLOSE, reach), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        for x, y, width, height in map(cv2.boundingRect, blobs[0]):
            thickness, length = (SHRINK * side for side in ((height, width) if upright else (width, height)))
            wanted = LEAST_ROW <= thickness <= 110 and length >= (8 if upright else max(4 * thickness, 2.5 * TARGET_EM))
            if wanted and (upright or _is_one_column(ink, x, y, width, height)):
                ink[y : y + height, x : x + width] = 0
                yield x * SHRINK, y * SHRINK, (x + width) * SHRINK, (y + height) * SHRINK


def _is_one_column(ink: Pixels, x: int, y: int, width: int, height: int) -> bool:
    """Letters of lines that lie one above another have neighbours at their sides."""
    return bool(
        ink[y : y + height, max(x - 10, 0) : x + width + 10].sum() < 1.1 * ink[y : y + height, x : x + width].sum()
    )
