"""From a line recogniser's best guess for each frame to words."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np


def words_in(
    codes: np.ndarray, chances: np.ndarray, characters: Sequence[str]
) -> Iterator[tuple[str, float, float, float]]:
    """Each with the middle frames of its first and last character, and the confidence of its least sure one.

    The blank's character is the empty string.
    """
    glyphs = []
    for code, run in itertools.groupby(range(len(codes)), codes.tolist().__getitem__):
        if characters[code]:
            frames = list(run)
            glyphs.append((characters[code], (frames[0] + frames[-1] + 1) / 2, float(chances[frames].max())))
    for is_space, word in itertools.groupby(glyphs, lambda glyph: glyph[0].isspace()):
        if not is_space:
            letters, middles, peaks = zip(*word)
            yield "".join(letters), middles[0], middles[-1], round(100 * min(peaks), 1)
