"""The path of one page: scale, clean, level, read twice, merge."""

import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from docclean.batch.record import Facts, Texts
from docclean.batch.settings import Settings
from docclean.model.cleaner import Cleaner, Restoration, at_original_size
from docclean.ocr import orientation
from docclean.ocr.merge import holds_text, merge, unsure_share
from docclean.ocr.second_look import SecondLook
from docclean.ocr.tesseract import Layout, ReadingTimedOut, Tesseract
from docclean.ocr.words import SURE, Reading, confidence_of, moved, text_of, words_of
from docclean.pages.geometry import Matrix, deskew, rotation, scaling
from docclean.pages.layout import PageLayout
from docclean.pages.measure import measure_skew, measure_text, working_scale
from docclean.pages.page import Page
from docclean.pages.pixels import Pixels, rescale, to_grey, turn

NEEDS_RAW_READING = 0.3  # the share of unsure words past which --no-compare reads the raw page after all
EM_PER_WORD_HEIGHT = 1.35
BODY_POINTS = 11
MAX_PAGE_POINTS = 14_400  # the largest side that PDF viewers take


@dataclass(frozen=True)
class Cleaned:
    """A page through the network, one way up."""

    upright: Pixels
    scaled: Pixels
    restoration: Restoration
    skew: float
    lettering: Pixels
    """Level."""
    to_level: Matrix
    """From `upright` to `lettering`."""
    reading: Reading

    def restored(self) -> Pixels:
        return at_original_size(self.upright, self.scaled, self.restoration.page)


@dataclass(frozen=True)
class ReadPage:
    facts: Facts
    texts: Texts
    layout: PageLayout
    cleaned: Cleaned | None = None
    quarter_turns: int = 0


class PageReader:
    def __init__(self, cleaner: Cleaner, settings: Settings) -> None:
        self.cleaner, self.settings = cleaner, settings
        self.tesseract = Tesseract(settings.lang, settings.ocr_timeout, settings.engine)
        recogniser = cleaner.network.recogniser
        self.second_look = SecondLook(recogniser) if recogniser and settings.lang == "eng" else None

    def __call__(self, page: Page) -> ReadPage:
        if page.pixels is None:
            return _born_digital(page)
        facts = Facts("scan" if page.is_scan else "mixed")
        with timed(facts, "measure"):
            text = measure_text(page.pixels)
            pixels = ~page.pixels if text.negative else page.pixels
        cleaned = self._clean_and_read(pixels, text.em, facts)
        turns, raw = 0, None
        doubtful = not (orientation.looks_upright(cleaned.reading) or facts.flags or cleaned.lettering.min() > 200)
        if doubtful:
            with timed(facts, "orient"), _flagging_time_out(facts, "orientation"):
                turns = orientation.quarter_turns(cleaned.lettering, text, self.tesseract)
        if turns:
            cleaned = self._clean_and_read(turn(pixels, turns), text.em, facts)
        if self.settings.compare or unsure_share(cleaned.reading) > NEEDS_RAW_READING:
            with timed(facts, "read raw"), _flagging_time_out(facts, "raw"):
                raw = self.tesseract.read(turn(to_grey(page.pixels), turns))
        if raw and orientation.legible_letters(raw) > 2 * orientation.legible_letters(cleaned.reading) + 20:
            # The size of the text was misjudged; words that were read are a better guide.
            sure = [word.height for word in words_of(raw) if word.confidence >= SURE]
            cleaned = self._clean_and_read(cleaned.upright, EM_PER_WORD_HEIGHT * statistics.median(sure), facts)
        raw = raw and moved(raw, cleaned.to_level)
        with timed(facts, "merge"):
            delivered = self._deliver(cleaned, raw or [])

        size = _size_in_points(page, text.em)
        height, width = pixels.shape[:2]
        to_level = cleaned.to_level @ rotation(90 * turns, width, height)[0]
        to_points = scaling(size[0] / width, size[1] / height) @ np.linalg.inv(to_level)
        placement = tuple(to_points[:2].flatten().tolist())
        layout = PageLayout(size, (width, height), page.own, delivered, placement, turns if page.is_scan else 0)
        whole = layout.with_own(delivered)
        facts = replace(
            facts,
            kind=facts.kind if whole or facts.flags else "blank",
            words=len(words_of(whole)),
            confidence=confidence_of(words_of(whole)) if whole else None,
            raw_confidence=confidence_of(words_of(layout.with_own(raw))) if raw else None,
            unsure=unsure_share(whole) if whole else 0,
            turned=90 * layout.quarter_turns,
            skew=cleaned.skew,
            damage=cleaned.restoration.damage,
        )
        raw_text = None if raw is None else text_of(layout.with_own(raw))
        texts = Texts(raw_text, text_of(layout.with_own(cleaned.reading)), text_of(whole))
        return ReadPage(facts, texts, layout, cleaned, turns)

    def _clean_and_read(self, upright: Pixels, em: float | None, facts: Facts) -> Cleaned:
        with timed(facts, "measure"):
            scaled = rescale(upright, working_scale(em, upright.shape))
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
        return Cleaned(upright, scaled, restoration, skew, lettering, to_level, reading)

    def _deliver(self, cleaned: Cleaned, raw: Reading) -> Reading:
        second: Reading = []
        if self.second_look:
            scan = deskew(to_grey(cleaned.scaled), cleaned.skew)[0]
            second = self.second_look(cleaned.lettering, scan, cleaned.reading)
        merged = merge(cleaned.reading, raw, second, english=self.settings.lang == "eng")
        return merged if holds_text(merged) else []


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
        facts.flags.append(f"the {reading} reading timed out")


def _born_digital(page: Page) -> ReadPage:
    assert page.size
    text, pixels = text_of(page.own), (round(page.size[0] * 300 / 72), round(page.size[1] * 300 / 72))
    facts = Facts("digital" if page.own else "blank", len(words_of(page.own)))
    return ReadPage(facts, Texts(text, text, text), PageLayout(page.size, pixels, page.own))


def _size_in_points(page: Page, em: float | None) -> tuple[float, float]:
    """An image with no believable resolution is sized by its text."""
    assert page.pixels is not None
    height, width = page.pixels.shape[:2]
    if page.size:
        return page.size
    points = min(BODY_POINTS / em if em else 72 / 300, MAX_PAGE_POINTS / max(width, height))
    return max(width * points, 3), max(height * points, 3)
