"""What the chooser is told about each word that a reading offers."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from rapidfuzz import fuzz

from docclean.imaging.lines import Strip, is_level
from docclean.imaging.pixels import Pixels
from docclean.ocr.alignment import Homes, Offer, Place, places
from docclean.ocr.language import Language
from docclean.text import ALIKE, SURE, UNSPACED, Reading, Word, confidence_of, tokens_of, words_of

SOURCES = "raw", "cleaned", "tuned", "second", "second cleaned", "skimmed"
RAW, CLEANED, TUNED, SECOND, SECOND_CLEANED, SKIMMED = SOURCES
BACK = "back"  # no source of text: it marks the places of show-through
ON_THE_FRONT = {SECOND: 95, SKIMMED: 99}  # confidence; mirrored letters reach it only if they are letters too
MIRRORED = str.maketrans("bdpq", "dbqp")
INK_CELL = 4  # pixels
BEYOND_ASCII = re.compile("[\x80-\u2fff]")
STROKED = str.maketrans("øØłŁđĐħıµμ", "oOlLdDhiuu")  # which Unicode does not take apart
FIGURE = re.compile(r"[-+(<>$€£]{0,2}\d+([.,:/-]\d+)*[-%).,:]{0,2}")
WORD = re.compile(r"\W{0,1}[^\W\d_]+(['’-][^\W\d_]+)?\W{0,2}")


@dataclass(frozen=True)
class Evidence:
    """All that is known of a page when its words are chosen, in the coordinates of the level page."""

    readings: dict[str, Reading]
    """By source. One that was not asked is left out."""
    strips: list[Strip]
    language: Language
    em: float
    lettering: Pixels
    """Shrunk by INK_CELL."""
    show_through: Sequence[Word] = ()
    """Words of the sheet's other side."""
    stretches: list[Strip] | None = None
    """All that was cleaned and read again, unless the whole page was."""

    def places(self) -> list[Place]:
        """Where the second engine has read a line that runs another way, Tesseract saw its letters on their side."""
        homes = Homes(self.strips)
        lines = (line for line in self.readings.get(SECOND, []) if len(line) > 1 and confidence_of(line) >= SURE)
        turned = {homes.of(word) for line in lines for word in line if not is_level(word.angle)} - {None}

        def offered(source: str, reading: Reading) -> Reading:
            if source not in (RAW, CLEANED, TUNED):
                return reading
            return [[w for w in line if not (turned and homes.of(w) in turned)] for line in homes.along(reading)]

        back = [word for word in self.show_through if word.confidence >= SURE]
        readings = {source: offered(source, reading) for source, reading in self.readings.items()}
        found = places(readings | {BACK: [back]}, self.em)
        return [
            {source: offers for source, offers in place.items() if source != BACK}
            for place in found
            if BACK not in place or _is_on_the_front(place)
        ]


def _is_on_the_front(place: Place) -> bool:
    """Whether a place with show-through also has a sure word that the other side does not explain."""
    back = "".join(offer.word.text for offer in place[BACK])
    sure = (
        o.word for source, least in ON_THE_FRONT.items() for o in place.get(source, []) if o.word.confidence >= least
    )
    return any(word.text[::-1].translate(MIRRORED) not in back for word in sure)


class Features:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        words = {source: words_of(reading) for source, reading in evidence.readings.items()}
        self._stretches = Homes(evidence.stretches or [])
        self._page_confidence = {source: confidence_of(found) / 100 for source, found in words.items()}
        self._counts = Counter(_core(word.text) for found in words.values() for word in found if word.confidence > 60)

    @cached_property
    def _ink(self) -> np.ndarray:
        return cv2.integral(~self.evidence.lettering, sdepth=cv2.CV_64F) / 255

    def is_spared(self, word: Word) -> bool:
        """Whether the skim left no doubt of it, so that nothing else has read it."""
        return self.evidence.stretches is not None and self._stretches.of(word) is None

    def of(self, place: Place) -> list[list[float]]:
        """A row for each word, in the place's order."""
        tokens = {source: tokens_of(" ".join(o.word.text for o in offers)) for source, offers in place.items()}
        spans = {
            source: sum(o.word.width if is_level(o.word.angle) else max(o.word.width, o.word.height) for o in offers)
            for source, offers in place.items()
        }
        usual = {source: min(self._commonness(o.word.text) for o in offers) for source, offers in place.items()}
        repeats = {source: min(self._repeats(o.word.text, place) for o in offers) for source, offers in place.items()}
        rows, asked = [], [each in self.evidence.readings for each in (RAW, TUNED)]
        for source, offers in place.items():
            whole = [len(offers) ** -1.0, spans[source] / max(*spans.values(), 1), self._page_confidence[source]]
            for offer in offers:
                row = [
                    *(source == each for each in SOURCES),
                    *whole,
                    *self._own(offer),
                    self._repeats(offer.word.text, place),
                ]
                for rival in SOURCES:
                    if rival in place and rival != source:
                        row += [
                            1,
                            *_against(offer.word, tokens[source], place[rival], tokens[rival]),
                            usual[rival],
                            repeats[rival],
                        ]
                    else:
                        row += [0] * RIVAL_FEATURES
                rows.append([*row, *asked, self.is_spared(offer.word)])
        return rows

    def _own(self, offer: Offer) -> list[float]:
        word, text, em = offer.word, offer.word.text, self.evidence.em
        length = len(text)
        return [
            *_scales(word.confidence),
            offer.line_confidence / 100,
            math.log(length) / 2,
            length == 1,
            sum(map(str.isdigit, text)) / length,
            sum(map(str.isalpha, text)) / length,
            sum(map(str.isupper, text)) / length,
            text[0].isupper(),
            bool(FIGURE.fullmatch(text)),
            bool(WORD.fullmatch(text)),
            bool(re.search(r"\d[^\W\d_]|[^\W\d_]\d", text)),
            bool(re.search(r"[a-z][A-Z]|[^\W\d_][.,;:][^\W\d_]{2}", text)),
            bool(re.search(r"[|_~=—«»\\{}\[\]!]", text)),
            text[-1] in ".,",
            not text[0].isalnum(),
            _unaccented(text) != text,
            bool(re.search(UNSPACED, text)),
            not any(map(str.isalnum, text)),
            self._commonness(text),
            np.clip(math.log(max(word.height, 1) / em), -2, 2),
            np.clip(math.log(max(word.width, 1) / length / em), -3, 1) + 1,
            abs(math.sin(math.radians(2 * word.angle))),
            abs(math.sin(math.radians(word.angle))),
            min(self._ink_in(word) * 5, 1.5),
            bool(self.evidence.language.missing),
            self.evidence.language.name == "eng",
        ]

    def _commonness(self, text: str) -> float:
        """Of its rarest run of letters, from 0 to 1."""
        return min(map(self.evidence.language.zipf, re.findall(r"[^\W\d_]{2,}", text)), default=0) / 7

    def _repeats(self, text: str, place: Place) -> float:
        """How often the page has the word elsewhere."""
        here = sum(
            _core(o.word.text) == _core(text) and o.word.confidence > 60 for each in place.values() for o in each
        )
        return min(math.log1p(self._counts[_core(text)] - here) / 2, 1) if len(_core(text)) > 1 else 0

    def _ink_in(self, word: Word) -> float:
        """The share of its box that the lettering inks. Show-through and watermarks have none."""
        limits = np.array(self._ink.shape[::-1] * 2) - 1
        left, top, right, bottom = (np.array(word.box) / INK_CELL + (0, 0, 1, 1)).astype(int).clip(0, limits)
        total = self._ink[bottom, right] - self._ink[top, right] - self._ink[bottom, left] + self._ink[top, left]
        return float(total / max((right - left) * (bottom - top), 1))


RIVAL_FEATURES = 16


def _against(word: Word, ours: list[str], rival: list[Offer], theirs: list[str]) -> list[float]:
    tokens, (our_text, their_text) = tokens_of(word.text), ("".join(each) for each in (ours, theirs))
    shared = sum(token in theirs for token in tokens) / max(len(tokens), 1)
    our_letters, their_letters = ("".join(filter(str.isalnum, text)) for text in (our_text, their_text))
    rival_text = "".join(offer.word.text for offer in rival)
    doubt = _scales(min(offer.word.confidence for offer in rival))
    return [
        ours == theirs,
        shared,
        shared * doubt[1],
        fuzz.ratio(our_text, their_text) / 100,
        # Where the letters are the same: who has more signs, and more words.
        np.sign(len(our_text) - len(their_text)) * (our_letters == their_letters),
        np.sign(len(ours) - len(theirs)) * (our_text == their_text),
        np.clip(math.log((len(our_text) + 1) / (len(their_text) + 1)), -1, 1),
        our_letters != their_letters and _unaccented(our_letters) == _unaccented(their_letters),
        _unaccented(their_text) != their_text,
        _has_more_accents(word.text, rival_text) - _has_more_accents(rival_text, word.text),
        rival[0].line_confidence / 100,
        *doubt,
    ]


def _scales(confidence: float) -> tuple[float, float]:
    """The second tells 99 from 99.9."""
    return confidence / 100, -math.log10(1.001 - min(confidence, 100) / 100) / 3


def _core(text: str) -> str:
    return text.strip("\"'()[].,:;!?“”‘’").casefold()


def _unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.translate(STROKED))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _has_more_accents(one: str, other: str) -> bool:
    """Or more signs from beyond ASCII. Tesseract has few of either in any one language."""
    return len(BEYOND_ASCII.findall(one.translate(ALIKE))) > len(BEYOND_ASCII.findall(other.translate(ALIKE)))
