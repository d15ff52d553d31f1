"""Reading order: columns and sidebars one after another, tables by rows, and sideways text last."""

import itertools
import statistics
from collections import defaultdict
from dataclasses import dataclass

from docclean.imaging.geometry import Box, bounds, rotation
from docclean.text import Line, Reading, box_of

GUTTER = 0.7  # ems
PROSE_LETTERS, PROSE_LINES = 22, 3  # the least of each that make a column of running text
RUNNING_ON = 0.3  # the least share of its lines that begin in mid-sentence; a table's cells begin with capitals
LIST_DENSITY, LIST_LETTERS = (
    0.7,
    0.6,
)  # a list of words has this many lines for each one beside it, and share of letters
LINE_OVERLAP = 0.3  # ems that the boxes of two lines may share

Span = tuple[float, float]


@dataclass(frozen=True)
class _Piece:
    """Words that are known to follow each other."""

    words: Line
    box: Box
    """As its reader would hold the page."""

    @property
    def middle(self) -> float:
        return (self.box[1] + self.box[3]) / 2


def in_reading_order(pieces: Reading, em: float) -> Reading:
    by_direction: dict[int, list[_Piece]] = defaultdict(list)
    for words in filter(None, pieces):
        turns = round(words[0].angle / 90) % 4
        by_direction[turns].append(_Piece(words, bounds(rotation(-90 * turns, 0, 0)[0], box_of(words))))
    return [line for turns in sorted(by_direction) for line in _ordered(by_direction[turns], em)]


def _ordered(pieces: list[_Piece], em: float) -> Reading:
    columns = _split(pieces, 0, GUTTER * em)
    for cut in range(1, len(columns)):
        if _are_columns(columns[cut - 1], columns[cut]):
            sides = columns[:cut], columns[cut:]
            return [line for side in sides for line in _ordered(list(itertools.chain(*side)), em)]
    bands = _split(pieces, 1, -LINE_OVERLAP * em)
    if len(bands) == 1:
        return _rows(pieces)
    blocks = _blocks(bands, GUTTER * em)
    if len(blocks) == 1:
        return _rows(pieces)
    return [line for block in blocks for line in _ordered(block, em)]


def _split(pieces: list[_Piece], axis: int, least_gap: float) -> list[list[_Piece]]:
    groups, end = list[list[_Piece]](), float("-inf")
    for piece in sorted(pieces, key=lambda piece: piece.box[axis]):
        if piece.box[axis] - end > least_gap:
            groups.append([])
        groups[-1].append(piece)
        end = max(end, piece.box[axis + 2])
    return groups


def _blocks(bands: list[list[_Piece]], gutter: float) -> list[list[_Piece]]:
    """Runs of bands that keep a gutter open between them. A heading across the columns ends one."""
    blocks: list[list[_Piece]] = []
    outline: list[_Piece] = []
    for band in bands:
        columns = _split(outline + band, 0, gutter)
        if (
            not blocks
            or len(columns) == 1
            or (len(outline) == 1 and len(blocks[-1]) > 1 and len(band) > 1 and _spans(outline[0], band))
        ):
            blocks.append([])
            columns = _split(band, 0, gutter)
        blocks[-1] += band
        outline = [_Piece([], (column[0].box[0], 0, max(piece.box[2] for piece in column), 0)) for column in columns]
    return blocks


def _spans(outline: _Piece, band: list[_Piece]) -> bool:
    return sum(piece.box[0] < outline.box[2] and piece.box[2] > outline.box[0] for piece in band) > 1


def _are_columns(left: list[_Piece], right: list[_Piece]) -> bool:
    """Running text beside more of it, or beside a list of words. Beside figures or a few labels, it is a table."""
    prose = [_is_prose(side) for side in (left, right)]
    if all(prose) or not any(prose):
        return all(prose)
    body, other = (left, right) if prose[0] else (right, left)
    text = "".join(word.text for piece in other for word in piece.words)
    top, bottom = min(piece.box[1] for piece in other), max(piece.box[3] for piece in other)
    beside = sum(top < piece.middle < bottom for piece in body)
    return len(other) >= max(PROSE_LINES, LIST_DENSITY * beside) and sum(map(str.isalpha, text)) > LIST_LETTERS * len(
        text
    )


def _is_prose(column: list[_Piece]) -> bool:
    """Its lines are long, and run on into the next: most fill the column, and few begin anew."""
    rows = _rows(column)
    if (
        len(rows) < PROSE_LINES
        or statistics.median(sum(len(word.text) for word in row) for row in rows) < PROSE_LETTERS
    ):
        return False
    running_on = sum(not (row[0].text[0].isupper() or row[0].text[0].isdigit()) for row in rows)
    return running_on > RUNNING_ON * len(rows)


def _rows(pieces: list[_Piece]) -> Reading:
    """Each piece goes on from its nearest neighbour to the left, so that a row may bend."""
    rows: list[list[_Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.middle):
        height = piece.box[3] - piece.box[1]

        def misfit(row: list[_Piece], piece: _Piece = piece, height: float = height) -> float:
            nearest = min(row, key=lambda other: max(other.box[0] - piece.box[2], piece.box[0] - other.box[2]))
            shared = min(nearest.box[2], piece.box[2]) - max(nearest.box[0], piece.box[0])
            reach = max(height, nearest.box[3] - nearest.box[1], 1)
            return 1 if shared > reach else abs(nearest.middle - piece.middle) / reach

        home = min(rows[-3:], key=misfit, default=None)
        if home and misfit(home) < 0.5:
            home.append(piece)
        else:
            rows.append([piece])
    return [[word for piece in sorted(row, key=lambda piece: piece.box[0]) for word in piece.words] for row in rows]
