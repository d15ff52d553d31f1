"""From the recogniser's chances for each frame to words."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from numpy.typing import NDArray

from docclean.ocr.dictionary import is_word
from docclean.ocr.words import Word
from docclean.pages.geometry import Box

PLAUSIBLE = 0.003  # the least chance, against the best spelling's, at which a dictionary word is preferred to it
MIN_LETTERS, MAX_DOUBTS = 4, 6


class Glyph(NamedTuple):
    centre: float
    guesses: list[tuple[str, float]]
    """Characters and their chances, the likeliest first."""

    @property
    def text(self) -> str:
        return self.guesses[0][0]


def decode(chances: NDArray, characters: str, box: Box, window: Box) -> Iterator[Word]:
    """`chances` is (frames, characters + 1), with the blank last. A word is as sure as its least sure character."""
    step, codes, glyphs = (window[2] - window[0]) / len(chances), chances.argmax(1).tolist(), []
    for code, run in itertools.groupby(range(len(codes)), codes.__getitem__):
        if code < len(characters):
            frames = list(run)
            peaks = chances[frames, :-1].max(0)
            guesses = [(characters[other], float(peaks[other])) for other in peaks.argsort()[:-4:-1]]
            glyphs.append(Glyph(window[0] + (frames[0] + frames[-1] + 1) / 2 * step, guesses))
    reach = (box[3] - box[1]) * 0.25
    for is_space, group in itertools.groupby(glyphs, lambda glyph: glyph.text == " "):
        if not is_space:
            word = list(group)
            text = "".join(
                _spelled(list(run)) for _, run in itertools.groupby(word, lambda glyph: glyph.text.isalnum())
            )
            span = word[0].centre - reach, box[1], word[-1].centre + reach, box[3]
            yield Word(text, span, round(100 * min(glyph.guesses[0][1] for glyph in word), 1))


def _spelled(glyphs: list[Glyph]) -> str:
    """The likeliest spelling, or a dictionary word that its doubtful letters allow. Figures are never respelled."""
    best = "".join(glyph.text for glyph in glyphs)
    if len(best) < MIN_LETTERS or not best.isalpha() or is_word(best):
        return best
    options = [
        [
            (letter, chance / glyph.guesses[0][1])
            for letter, chance in glyph.guesses
            if chance >= PLAUSIBLE * glyph.guesses[0][1]
        ]
        for glyph in glyphs
    ]
    if sum(len(letters) > 1 for letters in options) > MAX_DOUBTS:
        return best
    spellings = (
        (math.prod(odds), "".join(letters)) for letters, odds in (zip(*pick) for pick in itertools.product(*options))
    )
    return max((pair for pair in spellings if pair[0] >= PLAUSIBLE and is_word(pair[1])), default=(0, best))[1]
