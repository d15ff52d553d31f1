"""The further readings of a page, each only of the lines that those before it left in doubt."""

import functools
import re
from collections.abc import Iterator

from docclean.imaging.lines import INK_HEIGHT, Strip, is_level
from docclean.imaging.pixels import Pixels
from docclean.ocr.alignment import Homes
from docclean.ocr.chooser import BEYOND_DOUBT
from docclean.ocr.language import Language
from docclean.ocr.rapid import Rapid
from docclean.ocr.second_look import phrases
from docclean.text import SURE, Line, Reading, Word, box_of, confidence_of, joined, tokens_of

COMMON, COMMON_NAME = 3, 4.5  # Zipf. A name that is any rarer may have lost an accent.
PLAIN_WORD = re.compile(r"[^\W\d_]+[.,;:]?")
LONGEST_GAP = 1.2  # heights of a strip that no word covers
ILLEGIBLE = 60  # confidence
SHORT_STRIP = 4  # heights: so few letters may read as well upside down
LEVEL_ODDS = 3  # on an upright page, a line that is upside down or mirrored is rare


class StripReader:
    """The second engine on one image. No strip is read twice."""

    def __init__(self, engine: Rapid, page: Pixels) -> None:
        self.read = functools.cache(functools.partial(engine.read, page))

    def pointed(self, strip: Strip) -> Strip:
        """A sideways line may run up or down, and a level one may be upside down."""
        is_short, turned = strip.length < SHORT_STRIP * strip.height, strip.turned(180)
        if is_level(strip.angle) and (is_short or confidence_of(self.read(strip)) > ILLEGIBLE):
            return strip
        odds = LEVEL_ODDS if is_level(strip.angle) else 1
        return turned if _merit(self.read(turned)) > odds * _merit(self.read(strip)) else strip

    def show_through(self, strip: Strip) -> Line:
        """The words of the other side, if a strip reads far better in a mirror."""
        if strip.length < SHORT_STRIP * strip.height or confidence_of(self.read(strip)) >= SURE:
            return []
        back = self.read(strip, mirrored=True)
        return back if confidence_of(back) >= SURE and _merit(back) > LEVEL_ODDS * _merit(self.read(strip)) else []


def _merit(line: Line) -> float:
    """About the number of its sure letters."""
    return sum(len(word.text) * (word.confidence / 100) ** 4 for word in line)


def is_plain(word: Word, language: Language) -> bool:
    """A common word that Tesseract is sure of. A figure never is: nothing else vouches for its digits and signs."""
    if word.confidence < BEYOND_DOUBT or language.missing or not PLAIN_WORD.fullmatch(word.text):
        return False
    return language.zipf(word.text.rstrip(".,;:")) >= (COMMON_NAME if word.text[0].isupper() else COMMON)


def is_settled(strip: Strip, words: Line, language: Language) -> bool:
    """Whether Tesseract's words fill a strip, and leave no doubt."""
    edges = [
        strip.x - strip.length / 2,
        *(side for word in words for side in word.box[::2]),
        strip.x + strip.length / 2,
    ]
    gaps = [start - stop for stop, start in zip(edges[::2], edges[1::2])]
    is_full = max(gaps) < LONGEST_GAP * strip.height and max(gaps[0], gaps[-1]) < strip.height / 2
    return bool(words) and is_full and all(is_plain(word, language) for word in words)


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
                height = max(bottom - top, 0.6 * em) / INK_HEIGHT
                yield Strip((left + right) / 2, (top + bottom) / 2, right - left + height / 2, height, 0)
