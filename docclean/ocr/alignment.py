"""Laying several readings of a page over each other, to find the places where they offer rival words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from docclean.imaging.lines import Strip, is_level
from docclean.text import Line, Reading, Word, box_of, confidence_of, is_tall

SHARED_LENGTH = 0.4  # of the shorter word, since boxes are loose
NEAR_MISS = 0.2  # ems by which two readings' boxes of one narrow word can lie apart
SAME_WORD = 0.7  # of the longer word, within one reading
TALLEST = 1.2  # times the shorter word's height, is the most that a taller one counts for
SEARCHED = 0.65  # heights above and below a word, which is over half of TALLEST


@dataclass(frozen=True)
class Offer:
    source: str
    word: Word
    line_confidence: float


Place = dict[str, list[Offer]]
"""For each reading, its words in one stretch that no word reaches out of."""


def places(readings: Mapping[str, Reading], em: float) -> list[Place]:
    offers = [
        Offer(source, word, confidence)
        for source, reading in readings.items()
        for line, confidence in zip(reading, map(confidence_of, reading))
        for word in line
    ]
    leaders = list(range(len(offers)))

    def leader(number: int) -> int:
        while leaders[number] != number:
            leaders[number] = number = leaders[leaders[number]]
        return number

    for one, other in _rivals(offers, em):
        leaders[leader(one)] = leader(other)
    found: dict[int, Place] = defaultdict(dict)
    for number, offer in enumerate(offers):
        found[leader(number)].setdefault(offer.source, []).append(offer)
    return list(found.values())


def _rivals(offers: list[Offer], em: float) -> Iterator[tuple[int, int]]:
    """Pairs of words that lie on one line and share part of it. A tall scrap must not join the lines it crosses."""
    boxes = np.array([offer.word.box for offer in offers], float).reshape(-1, 4)
    sideways = np.array([is_level(abs(offer.word.angle) - 90) for offer in offers], bool)
    sources = np.unique([offer.source for offer in offers], return_inverse=True)[1]
    texts = np.unique([offer.word.text for offer in offers], return_inverse=True)[1]
    for axes, seeking in (([0, 1, 2, 3], ~sideways), ([1, 0, 3, 2], sideways)):
        start, top, stop, bottom = boxes[:, axes].T
        middle, height = (top + bottom) / 2, bottom - top
        order = np.argsort(middle)
        reach = SEARCHED * np.maximum(height, em)
        firsts, lasts = (np.searchsorted(middle[order], middle + side * reach) for side in (-1, 1))
        for one in np.flatnonzero(seeking).tolist():
            near = order[firsts[one] : lasts[one]]
            shared = np.minimum(stop[near], stop[one]) - np.maximum(start[near], start[one])
            beside = shared > SHARED_LENGTH * np.minimum(stop[near] - start[near], stop[one] - start[one])
            beside |= (texts[near] == texts[one]) & (shared > -NEAR_MISS * em)
            taller, shorter = np.maximum(height[near], height[one]), np.minimum(height[near], height[one])
            level = abs(middle[near] - middle[one]) < np.minimum(taller, TALLEST * np.maximum(shorter, em)) / 2
            # One reading can hold the same word twice, where two of its lines overlap.
            twice = shared > SAME_WORD * np.maximum(stop[near] - start[near], stop[one] - start[one])
            yield from (
                (one, other) for other in near[beside & level & (twice | (sources[near] != sources[one]))].tolist()
            )


class Homes:
    """Finds the strip that a word lies in."""

    def __init__(self, strips: list[Strip]) -> None:
        self.strips = strips
        self._frames = np.array([(s.x, s.y, *s.axes.flat, s.length, s.height) for s in strips]).reshape(-1, 8).T

    def of(self, word: Word) -> int | None:
        x, y, cos, sin, _, _, length, height = self._frames
        dx, dy = word.centre[0] - x, word.centre[1] - y
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        inside = (abs(along) < (length + height / 2) / 2) & (abs(across) < height / 2)
        # A watermark's strip lies over whole lines of smaller print.
        return int(np.where(inside, abs(across) + height / 2, np.inf).argmin()) if inside.any() else None

    def along(self, reading: Reading) -> Reading:
        """Without lines that run down through several level strips: Tesseract takes a column of digits for one."""
        x, y = self._frames[:2, [is_level(strip.angle) for strip in self.strips]]

        def crossed(line: Line) -> int:
            left, top, right, bottom = box_of(line)
            return int(((left < x) & (x < right) & (top < y) & (y < bottom)).sum())

        return [line for line in reading if not (line and is_tall(box_of(line)) and crossed(line) > 1)]

    def sort(self, words: list[Word]) -> tuple[list[Line], list[Word]]:
        """The words of each strip in its direction, and those that lie in none."""
        lines: list[Line] = [[] for _ in self.strips]
        strays: list[Word] = []
        for word in words:
            (strays if (home := self.of(word)) is None else lines[home]).append(word)
        for strip, line in zip(self.strips, lines):
            line.sort(key=lambda word, along=strip.axes[0]: float(along @ word.centre))  # type: ignore[misc]
        return lines, strays
