"""The delivered text: the cleaned reading, corrected word by word from the others where they are surer.

No word is dropped for being doubtful. It is only ever replaced by another reading of the same place.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from docclean.ocr.columns import is_sideways, with_columns_upright, with_figures_whole
from docclean.ocr.dictionary import is_word
from docclean.text import SURE, Line, Reading, Word, box_of, confidence_of, interleaved, words_of

CLEANED, RAW, SECOND = range(3)
# Merit, in points of confidence. The second look's confidence is that of a word's worst character, so it runs low.
HEAD_START = {CLEANED: 0, RAW: -5, SECOND: 20}
AGREEMENT, DICTIONARY = 8, 40
EACH_LIKELY_ERROR = -40  # of two doubtful readings, the one in fewer pieces does less harm
MERIT_TO_STAND_ALONE = 100


def merge(cleaned: Reading, raw: Reading, second: Reading, english: bool = True) -> Reading:
    """All three are in the same coordinates. Only `english` text is checked against a dictionary."""
    cleaned, raw, second, marks = with_columns_upright(cleaned, raw, second)
    lines = [[(CLEANED, word) for word in line] for line in cleaned + marks]
    for source, reading in ((SECOND, second), (RAW, raw)):
        homes = _Homes(lines)
        for line in reading:
            strays = []
            for word in line:
                home = homes.line_of(word)
                if home is not None:
                    lines[home].append((source, word))
                elif not homes.is_taken(word):
                    strays.append((source, word))
            if strays:
                lines.append(strays)
    merged = [[word for place in _places(line) for word in _choose(place, english)] for line in lines]
    kept = merged[: len(cleaned)]
    apart = _adopt(kept, list(filter(None, merged[len(cleaned) :])))
    return with_figures_whole(interleaved([_ordered_like(line, model) for line, model in zip(kept, cleaned)], apart))


Offers = list[tuple[int, Word]]


class _Homes:
    """Finds the line that a word of another reading belongs to."""

    def __init__(self, lines: list[Offers]) -> None:
        self.numbers = [number for number, line in enumerate(lines) for _ in line]
        self.boxes = np.array([word.box for line in lines for _, word in line], float).reshape(-1, 4).T

    def _shared(self, word: Word) -> tuple[np.ndarray, np.ndarray]:
        left, top, right, bottom = self.boxes
        across = np.minimum(right, word.box[2]) - np.maximum(left, word.box[0])
        return across.clip(0), (np.minimum(bottom, word.box[3]) - np.maximum(top, word.box[1])).clip(0)

    def line_of(self, word: Word) -> int | None:
        across, down = self._shared(word)
        heights = self.boxes[3] - self.boxes[1]
        fit = (
            across
            * down**2
            / np.maximum(heights, word.height).clip(1)
            * (down > 0.5 * np.minimum(heights, word.height))
        )
        return self.numbers[int(fit.argmax())] if fit.any() else None

    def is_taken(self, word: Word) -> bool:
        across, down = self._shared(word)
        return bool(across @ down > 0.3 * word.width * word.height)


def _places(line: Offers) -> Iterator[dict[int, Line]]:
    """Stretches of a line that no reading's word reaches out of, with each reading's words there."""
    place: dict[int, Line] = defaultdict(list)
    end = -np.inf
    for source, word in sorted(line, key=lambda offer: _core(offer[1])):
        start, stop = _core(word)
        if start > end and place:
            yield place
            place = defaultdict(list)
        place[source].append(word)
        end = max(end, stop)
    yield place


def _core(word: Word) -> tuple[float, float]:
    """Boxes are loose, so only their middles have to meet."""
    margin = min(0.3 * word.width, 0.35 * word.height)
    return word.box[0] + margin, word.box[2] - margin


def _choose(place: dict[int, Line], english: bool) -> Line:
    tokens = {source: _tokens(words) for source, words in place.items()}

    def merit(source: int) -> float:
        words = place[source]
        agreeing = sum(other == tokens[source] for other in tokens.values()) - 1
        known = _known_share(tokens[source]) if english else 0.5
        errors = sum(1 - word.confidence / 100 for word in words) * max(len(tokens[source]) / len(words), 1)
        support = AGREEMENT * agreeing + DICTIONARY * known + EACH_LIKELY_ERROR * errors
        return confidence_of(words) + HEAD_START[source] + support

    # A reading that saw only part of this place must not push out the rest.
    sideways = CLEANED in place and is_sideways(place[CLEANED])
    covered = {source: _covered(words, sideways) for source, words in place.items()}
    whole = [source for source in place if source == CLEANED or covered[source] > 0.6 * max(covered.values())]
    best = max(whole, key=merit)
    if CLEANED not in place and (not tokens[best] or merit(best) < MERIT_TO_STAND_ALONE):
        return []
    return place[best]


def _covered(words: Line, sideways: bool) -> float:
    left, top, right, bottom = box_of(words)
    return (bottom - top if sideways else right - left) + 1


def _tokens(words: Line) -> list[str]:
    return re.findall(r"[^\W_]+", " ".join(word.text for word in words).casefold())


def _known_share(tokens: list[str]) -> float:
    """Any smudge reads as one letter or one digit, so those count for nothing."""
    known = (token for token in tokens if len(token) > 1 and (token.isdigit() or is_word(token)))
    return sum(map(len, known)) / max(sum(map(len, tokens)), 1)


def _adopt(lines: Reading, strays: Reading) -> Reading:
    """Words that only another reading found join a line beside them. Returns those that have none."""
    apart = []
    for stray in strays:
        left, top, right, bottom = box_of(stray)
        for line in lines:
            # A full stop says nothing of where its line lies.
            sizeable = (word for word in line if 2 * word.height > bottom - top)
            nearest = min(sizeable, key=lambda word: abs(word.box[0] + word.box[2] - left - right), default=None)
            if not nearest:
                continue
            gap = max(nearest.box[0] - right, left - nearest.box[2])
            if nearest.box[1] < (top + bottom) / 2 < nearest.box[3] and gap < 4 * (bottom - top):
                line[:] = sorted([*line, *stray], key=_core)
                break
        else:
            apart.append(stray)
    return apart


def _ordered_like(line: Line, model: Line) -> Line:
    """Places run from the left, but Arabic does not, and nor does text up or down the margin."""
    across, down = (sum(model[-1].box[axis::2]) - sum(model[0].box[axis::2]) for axis in (0, 1))
    if across >= abs(down):
        return line
    return sorted(line, key=lambda word: word.box[0] * across + word.box[1] * down)


def unsure_share(reading: Reading) -> float:
    """1 for no words."""
    words = words_of(reading)
    return sum(word.confidence < SURE for word in words) / len(words) if words else 1


def holds_text(reading: Reading) -> bool:
    """A picture yields scraps: Tesseract is unsure of them on the whole, and sure of hardly a word."""
    words = words_of(reading)
    sure = _tokens([word for word in words if word.confidence >= SURE])
    sure_letters = sum(len(token) for token in sure if len(token) >= 3)
    letters = len("".join(_tokens(words)))
    return sure_letters >= 8 or (letters > 0 and confidence_of(words) >= (50 if letters >= 3 else 90))
