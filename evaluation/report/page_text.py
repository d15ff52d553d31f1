"""A page's text as its view shows it: with its doubtful words marked, and against the raw reading."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from docclean.formats.layout import PageLayout
from docclean.imaging.geometry import bounds, rotation, scaling
from docclean.text import SURE, Line, is_spaced

MAX_DIFF_WORDS = 5000
MAX_MARKS = 1000


class Mark(NamedTuple):
    number: int
    confidence: int
    box: list[float]
    """Left, top, width and height, as shares of the upright page."""


def marked_lines(layout: PageLayout) -> list[list[tuple[str, Mark | None]]]:
    """Words and the spaces between them."""
    upright, (width, height) = rotation(90 * layout.quarter_turns, *layout.pixels)
    to_shares, numbers = scaling(1 / width, 1 / height) @ upright @ layout.to_pixels, itertools.count(1)

    def parts(line: Line) -> Iterator[tuple[str, Mark | None]]:
        for word, following in itertools.zip_longest(line, line[1:]):
            mark = None
            if word.confidence < SURE and (number := next(numbers)) <= MAX_MARKS:
                left, top, right, bottom = bounds(to_shares, word.box)
                box = [round(share, 5) for share in (left, top, right - left, bottom - top)]
                mark = Mark(number, int(word.confidence), box)
            yield word.text, mark
            if following and is_spaced(word, following):
                yield " ", None

    return [list(parts(line)) for line in layout.with_own(layout.read)]


def word_diff(before: str, after: str) -> Iterator[tuple[str, str]]:
    """Stretches of text, each marked 'same', 'del' or 'ins'. Line breaks follow `after`."""
    old = before.split()[:MAX_DIFF_WORDS]
    new = [word + end for line in after.splitlines() for word, end in _with_ends(line.split())][:MAX_DIFF_WORDS]
    for change in Levenshtein.opcodes(old, [word[:-1] for word in new]):
        if change.tag in ("replace", "delete"):
            yield "del", " ".join(old[change.src_start : change.src_end]) + " "
        if change.tag != "delete":
            yield "same" if change.tag == "equal" else "ins", "".join(new[change.dest_start : change.dest_end])


def _with_ends(words: list[str]) -> Iterator[tuple[str, str]]:
    return zip(words, " " * (len(words) - 1) + "\n")
