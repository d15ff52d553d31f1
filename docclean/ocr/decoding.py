"""From the recogniser's scores for each frame to words."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from torch import Tensor

from docclean.imaging.geometry import Box
from docclean.model.recogniser import Recogniser
from docclean.ocr.dictionary import is_word, words_like
from docclean.text import Word

PLAUSIBLE = 0.001  # the least chance, against the best spelling's, at which a dictionary word is preferred to it
MIN_LETTERS = 4


class Glyph(NamedTuple):
    text: str
    start: int
    stop: int
    """Frames."""
    chance: float


def decode(scores: Tensor, recogniser: Recogniser, box: Box, window: Box) -> Iterator[Word]:
    """`scores` is one line of the recogniser's output. A word is as sure as its least sure character."""
    peaks, codes = (part.tolist() for part in scores.max(1))
    glyphs, characters = [], list(recogniser.alphabet.spellings)
    for code, run in itertools.groupby(range(len(codes)), codes.__getitem__):
        if code != recogniser.alphabet.blank:
            frames = list(run)
            chance = math.exp(max(peaks[frame] for frame in frames))
            glyphs.append(Glyph(characters[code], frames[0], frames[-1] + 1, chance))

    def centre(glyph: Glyph) -> float:
        return window[0] + (glyph.start + glyph.stop) / 2 * (window[2] - window[0]) / len(scores)

    def spelled(first: int, last: int) -> str:
        start, stop = glyphs[first - 1].stop if first else 0, glyphs[last + 1].start if glyphs[last + 1 :] else None
        return _respelled("".join(glyph.text for glyph in glyphs[first : last + 1]), scores[start:stop], recogniser)

    reach = (box[3] - box[1]) * 0.25
    for is_space, group in itertools.groupby(range(len(glyphs)), lambda n: glyphs[n].text == " "):
        if not is_space:
            word = list(group)
            runs = (list(run) for _, run in itertools.groupby(word, lambda n: glyphs[n].text.isalnum()))
            text = "".join(spelled(run[0], run[-1]) for run in runs)
            span = centre(glyphs[word[0]]) - reach, box[1], centre(glyphs[word[-1]]) + reach, box[3]
            yield Word(text, span, round(100 * min(glyphs[n].chance for n in word), 1))


def _respelled(best: str, scores: Tensor, recogniser: Recogniser) -> str:
    """The likeliest spelling, or a dictionary word that its doubtful letters allow. Figures are never respelled."""
    if len(best) < MIN_LETTERS or not best.isalpha() or is_word(best):
        return best
    cased = (case(word) for word in words_like(best) for case in (str.lower, str.upper, str.capitalize))
    others = list(filter(recogniser.alphabet.can_spell, cased))
    if not others:
        return best
    count = len(others) + 1
    nats = recogniser.ctc_loss(
        scores.expand(count, -1, -1), scores.new_full((count,), len(scores)).long(), [best, *others]
    )
    least, index = nats[1:].min(0)
    return others[index] if least - nats[0] <= -math.log(PLAUSIBLE) else best
