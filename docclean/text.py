"""A reading: words with boxes and confidences, in lines."""

import csv
from dataclasses import dataclass, replace

from docclean.imaging.geometry import Box, Matrix, bounds

SURE = 80


@dataclass(frozen=True)
class Word:
    text: str
    box: Box
    confidence: float = 100
    """From 0 to 100."""

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]


Line = list[Word]
Reading = list[Line]


def parse_tsv(tsv: str) -> Reading:
    lines: dict[tuple[str, ...], Line] = {}
    for row in csv.reader(tsv.split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE):
        if len(row) == 12 and row[0] == "5" and row[11].strip():
            left, top, width, height = map(float, row[6:10])
            word = Word(row[11].strip(), (left, top, left + width, top + height), round(float(row[10]), 1))
            lines.setdefault(tuple(row[1:5]), []).append(word)
    return list(lines.values())


def words_of(reading: Reading) -> list[Word]:
    return [word for line in reading for word in line]


def text_of(reading: Reading) -> str:
    return "".join(" ".join(word.text for word in line) + "\n" for line in reading)


def box_of(words: list[Word]) -> Box:
    lefts, tops, rights, bottoms = zip(*(word.box for word in words))
    return min(lefts), min(tops), max(rights), max(bottoms)


def is_tall(box: Box) -> bool:
    return box[3] - box[1] > 2 * (box[2] - box[0])


def confidence_of(words: list[Word]) -> float:
    """The mean over characters, or 0 for no words."""
    return sum(word.confidence * len(word.text) for word in words) / max(sum(len(word.text) for word in words), 1)


def moved(reading: Reading, matrix: Matrix) -> Reading:
    return [[replace(word, box=bounds(matrix, word.box)) for word in line] for line in reading]


def joined(words: list[Word]) -> Word:
    return Word(" ".join(word.text for word in words), box_of(words), confidence_of(words))


def overlap(word: Word, other: Word) -> float:
    """The share of the smaller box that lies in both."""
    across = min(word.box[2], other.box[2]) - max(word.box[0], other.box[0])
    down = min(word.box[3], other.box[3]) - max(word.box[1], other.box[1])
    return max(across, 0) * max(down, 0) / max(min(word.width * word.height, other.width * other.height), 1e-6)


def interleaved(reading: Reading, other: Reading) -> Reading:
    """Both in one. The longer keeps its order; each line of the shorter goes before the first line below it."""
    lines, extra = (list(part) for part in sorted((reading, other), key=len, reverse=True))
    boxes = [box_of(line) for line in lines]
    for line in extra:
        left, top, right, bottom = box = box_of(line)
        below = (n for n, (l, t, r, _) in enumerate(boxes) if t > (top + bottom) / 2 and l < right and r > left)  # noqa: E741
        place = next(below, len(lines))
        lines.insert(place, line)
        boxes.insert(place, box)
    return lines
