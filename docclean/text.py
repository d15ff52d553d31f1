"""A reading: words with boxes and confidences, in lines."""

import re
import unicodedata
from dataclasses import dataclass, replace

from docclean.imaging.geometry import Box, Matrix, bounds

SURE = 80
ALIKE = str.maketrans({**dict.fromkeys("‘’`´", "'"), **dict.fromkeys("“”„", '"'), **dict.fromkeys("‐‑–—−¬", "-")})
UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]"  # Chinese and Japanese


@dataclass(frozen=True)
class Word:
    text: str
    box: Box
    confidence: float = 100
    """From 0 to 100."""
    angle: float = 0
    """The direction of reading, in degrees clockwise from rightward."""

    @property
    def centre(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]


Line = list[Word]
Reading = list[Line]


def words_of(reading: Reading) -> list[Word]:
    return [word for line in reading for word in line]


def is_spaced(word: Word, following: Word) -> bool:
    """Chinese and Japanese have no spaces, but a table's cells still stand apart."""
    apart = following.box[0] - word.box[2] > 1.5 * max(word.height, following.height)
    return apart or not re.fullmatch(UNSPACED * 2, word.text[-1] + following.text[0])


def text_of(reading: Reading) -> str:
    def spaced(line: Line) -> str:
        return "".join(word.text + " " * is_spaced(word, following) for word, following in zip(line, line[1:]))

    return "".join(f"{spaced(line)}{line[-1].text}\n" for line in reading if line)


def folded(text: str) -> str:
    """Without case or typographic variants, and with each word whole that a line's end broke."""
    text = unicodedata.normalize("NFKC", text.translate(ALIKE)).casefold()
    return re.sub(r"(?<=[^\W\d_])-\n+(?=[^\W\d_])", "", text)


def tokens_of(text: str) -> list[str]:
    """Words, figures with their inner points, and every sign. Leaders and rules count for nothing."""
    return re.findall(r"\d+(?:[.,:/]\d+)+|[^\W_]+|\S", re.sub(r"([-._=*~])( ?\1){2,}", " ", folded(text)))


def box_of(words: list[Word]) -> Box:
    lefts, tops, rights, bottoms = zip(*(word.box for word in words))
    return min(lefts), min(tops), max(rights), max(bottoms)


def is_tall(box: Box) -> bool:
    return box[3] - box[1] > 2 * (box[2] - box[0])


def confidence_of(words: list[Word]) -> float:
    """The mean over characters, or 0 for no words."""
    return sum(word.confidence * len(word.text) for word in words) / max(sum(len(word.text) for word in words), 1)


def sure_letters(words: list[Word]) -> float:
    """About the number of their letters and digits that can be trusted."""
    return sum(sum(map(str.isalnum, word.text)) * (word.confidence / 100) ** 4 for word in words)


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
