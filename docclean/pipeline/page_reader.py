"""The path of one page: scale, clean, level, read twice, merge."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from docclean.batch.settings import Settings
from docclean.cleaning.cleaner import Cleaner
from docclean.cleaning.restorer import Restoration
from docclean.formats.layout import PageLayout
from docclean.formats.page import Page
from docclean.imaging.geometry import Matrix, deskew, rotation, scaling
from docclean.imaging.measure import BEST_EMS, TextSize, measure_skew, measure_text, quick_ems, working_scale
from docclean.imaging.pixels import Pixels, rescale, to_grey, turn
from docclean.ocr import orientation
from docclean.ocr.merge import holds_text, merge, unsure_share
from docclean.ocr.second_look import SecondLook
from docclean.ocr.tesseract import Layout, ReadingTimedOut, Tesseract
from docclean.pipeline.record import Facts, Texts
from docclean.text import SURE, Reading, confidence_of, moved, text_of, words_of

NEEDS_RAW_READING = 0.4  # the share of unsure words past which --no-compare reads the raw page after all
SPECKLED = 0.5  # of the inked area
EM_PER_WORD_HEIGHT = 1.35
BODY_POINTS = 11
MAX_PAGE_POINTS = 14_400  # the largest side that PDF viewers take


@dataclass(frozen=True)
class Cleaned:
    """A page through the network, one way up."""

    upright: Pixels
    turns: int
    """Quarter turns clockwise from the page as it arrived."""
    scaled: Pixels
    restoration: Restoration
    skew: float
    lettering: Pixels
    """Level."""
    to_level: Matrix
    """From `upright` to `lettering`."""
    reading: Reading
    cleaner: Cleaner

    @cached_property
    def restored(self) -> Pixels:
        return self.cleaner.finished(self.upright, self.scaled, self.restoration)

    @property
    def before_and_after(self) -> tuple[Pixels, Pixels]:
        """At whichever size is at hand."""
        if self.restoration.is_digital(self.upright):
            return self.upright, self.restored
        return self.scaled, self.restoration.page


@dataclass(frozen=True)
class ReadPage:
    facts: Facts
    texts: Texts
    layout: PageLayout
    cleaned: Cleaned | None = None


class PageReader:
    def __init__(self, cleaner: Cleaner, settings: Settings) -> None:
        self.cleaner, self.settings = cleaner, settings
        self.tesseract = Tesseract(settings.lang, settings.ocr_timeout, settings.engine)
        delivers_pixels = settings.keep_pages or settings.show == "cleaned"
        self.quick = not (settings.compare or delivers_pixels)
        recogniser = cleaner.network.recogniser
        self.second_look = SecondLook(recogniser) if recogniser and settings.lang == "eng" else None

    def read_line(self, grey: Pixels) -> str:
        return text_of(self.tesseract.read(grey, Layout.LINE)).strip()

    def __call__(self, page: Page) -> ReadPage:
        if page.pixels is None:
            return _born_digital(page)
        facts = Facts("scan" if page.is_scan else "mixed")
        with timed(facts, "measure"):
            text = measure_text(page.pixels)
        cleaned = self._upright(~page.pixels if text.negative else page.pixels, text, facts)
        raw = None
        if self.settings.compare or _raw_may_help(cleaned):
            with timed(facts, "read raw"), _flagging_time_out(facts, "raw"):
                raw = self.tesseract.read(turn(to_grey(page.pixels), cleaned.turns))
        if raw:
            cleaned = self._rescaled_if_misjudged(cleaned, raw, facts)
            raw = moved(raw, cleaned.to_level)
        with timed(facts, "merge"):
            delivered = self._deliver(cleaned, raw or [])
        return _described(facts, _layout(page, text.em, cleaned, delivered), cleaned, raw)

    def _upright(self, pixels: Pixels, text: TextSize, facts: Facts) -> Cleaned:
        """Nearly all pages are upright, so the other ways are tried only when this one reads badly."""
        cleaned, turns = self._clean_and_read(pixels, 0, text.em, facts), 0
        if not (orientation.looks_upright(cleaned.reading) or facts.flags or cleaned.lettering.min() > 200):
            with timed(facts, "orient"), _flagging_time_out(facts, "orientation"):
                turns = orientation.quarter_turns(cleaned.lettering, text, self.tesseract)
        return self._clean_and_read(turn(pixels, turns), turns, text.em, facts) if turns else cleaned

    def _rescaled_if_misjudged(self, cleaned: Cleaned, raw: Reading, facts: Facts) -> Cleaned:
        """If the raw page reads far better, the size of the text was misjudged, and its words are a better guide."""
        if facts.flags or orientation.legible_letters(raw) <= 2 * orientation.legible_letters(cleaned.reading) + 20:
            return cleaned
        height = statistics.median(word.height for word in words_of(raw) if word.confidence >= SURE)
        return self._clean_and_read(cleaned.upright, cleaned.turns, EM_PER_WORD_HEIGHT * height, facts)

    def _clean_and_read(self, upright: Pixels, turns: int, em: float | None, facts: Facts) -> Cleaned:
        with timed(facts, "measure"):
            ems = quick_ems(upright, em) if self.quick else BEST_EMS
            scaled = rescale(upright, working_scale(em, upright.shape, ems))
        with timed(facts, "clean"):
            [restoration] = self.cleaner.restore([scaled])
        with timed(facts, "measure"):
            skew = measure_skew(restoration.lettering)
            lettering, levelling = deskew(restoration.lettering, skew)
        reading: Reading = []
        with timed(facts, "read cleaned"), _flagging_time_out(facts, "cleaned"):
            if lettering.min() < 250:
                # Layout analysis finds nothing on a page with only a few words.
                reading = self.tesseract.read(lettering, dpi=300) or self.tesseract.read(lettering, Layout.SPARSE, 300)
        to_level = levelling @ scaling(scaled.shape[1] / upright.shape[1], scaled.shape[0] / upright.shape[0])
        return Cleaned(upright, turns, scaled, restoration, skew, lettering, to_level, reading, self.cleaner)

    def _deliver(self, cleaned: Cleaned, raw: Reading) -> Reading:
        if not (holds_text(cleaned.reading) or holds_text(raw)):
            return []
        second: Reading = []
        if self.second_look:
            scan = deskew(to_grey(cleaned.scaled), cleaned.skew)[0]
            second = self.second_look(cleaned.lettering, scan, cleaned.reading)
        return merge(cleaned.reading, raw, second, english=self.settings.lang == "eng")


def _raw_may_help(cleaned: Cleaned) -> bool:
    """On a speckled page Tesseract takes many times as long, and finds little. But tiny print looks like speckle."""
    speckled = cleaned.restoration.damage.get("salt_pepper", 0) > SPECKLED and holds_text(cleaned.reading)
    return unsure_share(cleaned.reading) > NEEDS_RAW_READING and not speckled


@contextmanager
def timed(facts: Facts, stage: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    facts.seconds[stage] = round(facts.seconds.get(stage, 0) + time.perf_counter() - started, 4)


@contextmanager
def _flagging_time_out(facts: Facts, reading: str) -> Iterator[None]:
    try:
        yield
    except ReadingTimedOut:
        facts.flags.append(f"The {reading} reading timed out.")
        facts.remedy = "Run with a longer --ocr-timeout and --redo failed."


def _born_digital(page: Page) -> ReadPage:
    assert page.size
    text, pixels = text_of(page.own), (round(page.size[0] * 300 / 72), round(page.size[1] * 300 / 72))
    facts = Facts("digital" if page.own else "blank", len(words_of(page.own)))
    return ReadPage(
        facts, Texts(text, text, text), PageLayout(page.size, pixels, page.own, has_hidden_text=page.has_hidden_text)
    )


def _layout(page: Page, em: float | None, cleaned: Cleaned, delivered: Reading) -> PageLayout:
    assert page.pixels is not None
    height, width = page.pixels.shape[:2]
    # An image with no believable resolution is sized by its text.
    points = min(BODY_POINTS / em if em else 72 / 300, MAX_PAGE_POINTS / max(width, height))
    size = page.size or (max(width * points, 3), max(height * points, 3))
    to_level = cleaned.to_level @ rotation(90 * cleaned.turns, width, height)[0]
    placement = (scaling(size[0] / width, size[1] / height) @ np.linalg.inv(to_level))[:2].flatten().tolist()
    return PageLayout(
        size,
        (width, height),
        page.own,
        delivered,
        tuple(placement),
        cleaned.turns * page.is_scan,
        page.has_hidden_text,
        page.covers_print,
    )


def _described(facts: Facts, layout: PageLayout, cleaned: Cleaned, raw: Reading | None) -> ReadPage:
    def confidence(reading: Reading | None) -> float | None:
        return confidence_of(words_of(reading)) if reading else None

    whole = layout.with_own(layout.read)
    facts = replace(
        facts,
        kind=facts.kind if whole or facts.flags else "blank",
        words=len(words_of(whole)),
        confidence=confidence(whole),
        raw_confidence=confidence(raw),
        cleaned_confidence=confidence(cleaned.reading),
        unsure=unsure_share(whole) if whole or cleaned.reading else 0,
        turned=90 * layout.quarter_turns,
        skew=cleaned.skew,
        damage=cleaned.restoration.damage,
    )
    raw_text = None if raw is None else text_of(layout.with_own(raw))
    return ReadPage(facts, Texts(raw_text, text_of(layout.with_own(cleaned.reading)), text_of(whole)), layout, cleaned)
