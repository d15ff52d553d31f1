"""A document's text as programs want it: pages, blocks, lines and words. Boxes are in the page's own pixels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import wordfreq

from docclean.formats.layout import PageLayout
from docclean.imaging.geometry import Box, bounds, rotation
from docclean.text import Line, Reading, Word, box_of, joined, text_of

PixelBox = tuple[int, int, int, int]
"""Left, top, right and bottom."""
BLOCK_GAP = 1.4  # heights of a line; double spacing leaves a little less
RARE = 2.3  # on the Zipf scale; misspellings such as "wellknown" lie below
FIRST_HALF = re.compile(r"(.*?)([^\W\d_]+)[-‐¬\xad]")


@dataclass(frozen=True)
class TextWord:
    text: str
    box: PixelBox
    confidence: float
    """The chance that it is right, from 0 to 100."""
    whole: str | None = None
    """On both halves of a word that a line's end broke."""


@dataclass(frozen=True)
class TextLine:
    text: str
    box: PixelBox
    words: list[TextWord]


@dataclass(frozen=True)
class TextBlock:
    text: str
    box: PixelBox
    lines: list[TextLine]


@dataclass(frozen=True)
class TextPage:
    number: int
    """From 1."""
    width: int
    height: int
    language: str
    """A BCP 47 tag such as 'de', or '' for a page with no text."""
    text: str
    blocks: list[TextBlock]

    @property
    def words(self) -> list[TextWord]:
        return [word for block in self.blocks for line in block.lines for word in line.words]


def transcribe(number: int, layout: PageLayout) -> TextPage:
    reading, to_pixels = layout.with_own(layout.read), layout.to_pixels

    def placed(box: Box) -> PixelBox:
        sides = zip(bounds(to_pixels, box), layout.pixels * 2)
        left, top, right, bottom = (min(max(round(side), 0), limit) for side, limit in sides)
        return left, top, right, bottom

    def line_of(line: Line, wholes: dict[int, str]) -> TextLine:
        words = [TextWord(word.text, placed(word.box), word.confidence, wholes.get(id(word))) for word in line]
        return TextLine(text_of([line])[:-1], _around(words), words)

    blocks = []
    for block in _blocks(reading):
        wholes = dict(_broken_words(block, layout.language))
        lines = [line_of(line, wholes) for line in block]
        blocks.append(TextBlock(text_of(block), _around(lines), lines))
    return TextPage(number, *layout.pixels, layout.language, text_of(reading), blocks)


def _around(parts: list[TextWord] | list[TextLine]) -> PixelBox:
    lefts, tops, rights, bottoms = zip(*(part.box for part in parts))
    return min(lefts), min(tops), max(rights), max(bottoms)


def _blocks(reading: Reading) -> list[Reading]:
    """A block never grows over another's lines, as a heading and the first column under it would."""
    lines, blocks, around = list(filter(None, reading)), list[Reading](), list[Word]()
    centres = np.array([joined(line).centre for line in lines]).reshape(-1, 2)
    for line in lines:
        box = box_of([*around, *line])
        inside = ((box[:2] <= centres) & (centres <= box[2:])).all(1).sum()
        if not (blocks and inside <= len(blocks[-1]) + 1 and _goes_on(blocks[-1], line)):
            blocks.append([])
            box = box_of(line)
        blocks[-1].append(line)
        around = [Word("", box)]
    return blocks


def _goes_on(block: Reading, line: Line) -> bool:
    """Whether the line lies just under the block, as their reader would hold the page."""
    turns, before = (round(each[0].angle / 90) % 4 for each in (line, block[-1]))
    boxes = (bounds(rotation(-90 * turns, 0, 0)[0], box_of(each)) for each in (block[-1], line))
    (left, top, right, bottom), (next_left, next_top, next_right, next_bottom) = boxes
    is_near = top < next_top < bottom + BLOCK_GAP * max(bottom - top, next_bottom - next_top)
    is_broken = bool(FIRST_HALF.fullmatch(block[-1][-1].text)) and line[0].text[0].islower()
    return turns == before and (is_near or (is_broken and top < next_top)) and next_left < right and left < next_right


def _broken_words(block: Reading, language: str) -> Iterator[tuple[int, str]]:
    """The identity of each half, with the whole. The hyphen of 'well-known' stays."""
    known = language if language in wordfreq.available_languages() and language not in ("ja", "ko", "zh") else "en"
    for line, following in zip(block, block[1:]):
        first, second = line[-1], following[0]
        if (start := FIRST_HALF.fullmatch(first.text)) and (end := re.match(r"[^\W\d_]+", second.text)):
            forms = start[2] + end[0], start[2], end[0]
            joined, *halves = (wordfreq.zipf_frequency(form, known) for form in forms)
            is_compound = joined < RARE < min(halves) or (start[2][-1].islower() and end[0][0].isupper())
            whole = first.text[:-1] + "-" * is_compound + second.text
            yield from ((id(first), whole), (id(second), whole))
