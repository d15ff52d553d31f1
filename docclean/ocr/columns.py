"""Tesseract's two mistakes with the columns of a table.

It takes a column of single marks, such as quantities, for a line of sideways text. And it takes the decimal points of
typewritten amounts, which have paper on both sides, for the edge of a column.
"""

import itertools
import re
from dataclasses import replace

from docclean.text import Line, Reading, Word, box_of, is_tall, joined, overlap

FIGURE_CUT_AT_ITS_POINT = re.compile(r"\d(\. | \.)\d|\d(, | ,)\d{2,3}\b")
WIDEST_CUT = 0.9  # in heights: a typewriter's real space is 1.3 or more


def with_columns_upright(cleaned: Reading, raw: Reading, second: Reading) -> tuple[Reading, Reading, Reading, Reading]:
    """The three readings, and then the marks that take the place of cleaned sideways lines, one to a line.

    The second look gives a stack of marks as one line, the only kind whose words differ in their tops.
    """
    others: Reading = []
    marks: Reading = []
    for line in second:
        rows = [list(row) for _, row in itertools.groupby(line, lambda word: word.box[1])]
        count = len(cleaned)
        if len(rows) > 1:
            cleaned, raw = ([rival for rival in lines if not _gives_way(rival, line)] for lines in (cleaned, raw))
        (marks if len(cleaned) < count else others).extend(rows)
    return cleaned, raw, others, marks


def is_sideways(words: Line) -> bool:
    return is_tall(box_of(words)) and (len(words) > 1 or len(words[0].text) > 1)


def _gives_way(rival: Line, stack: Line) -> bool:
    theirs, ours = joined(rival), joined(stack)
    is_covered = overlap(theirs, ours) > 0.5 and ours.height > 0.6 * theirs.height
    return is_sideways(rival) and is_covered and theirs.confidence < ours.confidence


def with_figures_whole(reading: Reading) -> Reading:
    """A line that begins with the rest of a figure goes on where the first part ends."""
    lines = [list(line) for line in reading]
    ends = [line for line in lines if re.search(r"\d[.,]?$", line[-1].text)]
    after_point = [line for line in ends if not line[-1].text[-1].isdigit()]
    # From the right, so that a line has gained its own continuation before it moves.
    for line in sorted(lines, key=lambda line: -line[0].box[0]):
        if re.match(r"[.,]?\d", line[0].text):
            homes = after_point if line[0].text[0].isdigit() else ends
            if home := next((end for end in homes if end and _is_cut(end[-1], line[0])), None):
                whole = replace(joined([home[-1], line[0]]), text=home[-1].text + line[0].text)
                home[-1:], line[:] = [whole, *line[1:]], []
    return list(filter(None, lines))


def _is_cut(first: Word, rest: Word) -> bool:
    gap, height = rest.box[0] - first.box[2], min(first.height, rest.height)
    is_beside = -0.5 * height < gap < WIDEST_CUT * height and abs(first.box[1] - rest.box[1]) < 0.4 * height
    return is_beside and bool(FIGURE_CUT_AT_ITS_POINT.search(f"{first.text} {rest.text}"))
