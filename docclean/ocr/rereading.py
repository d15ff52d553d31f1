"""The further readings of a page, each only of the stretches that those before it left in doubt."""

import functools
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from docclean.imaging.lines import INK_HEIGHT, Strip, is_level
from docclean.imaging.pixels import Pixels
from docclean.ocr.alignment import Homes
from docclean.ocr.rapid import Rapid
from docclean.ocr.second_look import phrases
from docclean.text import SURE, Line, Reading, Word, box_of, confidence_of, joined, sure_letters, tokens_of

LONGEST_GAP = 1.2  # heights of a strip that no word covers
SMALL_LETTER = 0.6  # ems: its height
ILLEGIBLE = 60  # confidence
SHORT_STRIP = 4  # heights: so few letters may read as well upside down
LEVEL_ODDS = 3  # on an upright page, a line that is upside down or mirrored is rare


class StripReader:
    """The second engine on one image. No strip is read twice."""

    def __init__(self, engine: Rapid, page: Pixels) -> None:
        self.read = functools.cache(functools.partial(engine.read, page))
        self.skim = functools.partial(engine.skim, page)

    def pointed(self, strip: Strip) -> Strip:
        """A sideways line may run up or down, and a level one may be upside down."""
        is_short, turned = strip.length < SHORT_STRIP * strip.height, strip.turned(180)
        if is_level(strip.angle) and (is_short or confidence_of(self.read(strip)) > ILLEGIBLE):
            return strip
        odds = LEVEL_ODDS if is_level(strip.angle) else 1
        return turned if sure_letters(self.read(turned)) > odds * sure_letters(self.read(strip)) else strip

    def show_through(self, strip: Strip) -> Line:
        """The words of the other side, if a strip reads far better in a mirror."""
        if strip.length < SHORT_STRIP * strip.height or confidence_of(self.read(strip)) >= SURE:
            return []
        back = self.read(strip, mirrored=True)
        is_far_better = sure_letters(back) > LEVEL_ODDS * sure_letters(self.read(strip))
        return back if is_far_better and confidence_of(back) >= SURE else []


def stretches(strip: Strip, skimmed: Line, is_doubtful: Callable[[Word], bool]) -> list[Strip]:
    """Each doubtful word, and each gap that could hide one, with a word on either side."""
    if confidence_of(skimmed) < SURE or not is_level(strip.angle):
        return [strip]
    edges = [-strip.length / 2, *(side - strip.x for word in skimmed for side in word.box[::2]), strip.length / 2]
    gaps = list(zip(edges[::2], edges[1::2]))
    cuts = [edges[0], *(sum(gap) / 2 for gap in gaps[1:-1]), edges[-1]]
    near_doubt = np.convolve(list(map(is_doubtful, skimmed)), [1, 1, 1])[1:-1]
    near_gap = np.convolve([stop - start > LONGEST_GAP * strip.height for start, stop in gaps], [1, 1], "valid")
    runs = itertools.groupby(range(len(skimmed)), lambda number: near_doubt[number] + near_gap[number] > 0)
    return [strip.between(cuts[run[0]], cuts[run[-1] + 1]) for run in (list(run) for wanted, run in runs if wanted)]


def agree(one: Line, other: Line) -> bool:
    return bool(one and other) and tokens_of(joined(one).text) == tokens_of(joined(other).text)


def undetected(reading: Reading, strips: list[Strip], em: float, least_confidence: float) -> Iterator[Strip]:
    """Strips around the words that Tesseract found and the detector did not."""
    homes = Homes(strips)
    for line in reading:
        strays = [word for word in line if word.confidence >= least_confidence and homes.of(word) is None]
        for phrase in phrases(strays, em) if strays else ():
            left, top, right, bottom = box_of(phrase)
            if any(map(str.isalnum, joined(phrase).text)) and bottom - top < max(right - left, 2 * em):
                height = max(bottom - top, SMALL_LETTER * em) / INK_HEIGHT
                yield Strip((left + right) / 2, (top + bottom) / 2, right - left + height / 2, height, 0)
