"""The path of one page: find lines, clean, read, choose, order."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from docclean.formats.layout import PageLayout
from docclean.formats.page import Page
from docclean.imaging.lines import Strip, is_level
from docclean.imaging.pixels import Pixels, to_grey, turn
from docclean.ocr import rapid
from docclean.ocr.alignment import Homes
from docclean.ocr.chooser import choose
from docclean.ocr.features import CLEANED, RAW, SECOND, Evidence
from docclean.ocr.language import Language, identify
from docclean.ocr.order import in_reading_order
from docclean.ocr.second_look import phrases
from docclean.ocr.skimming import read_stacked
from docclean.ocr.tesseract import Layout, ReadingTimedOut, Tesseract
from docclean.pipeline import description
from docclean.pipeline.cleaner import Cleaned, Cleaner
from docclean.pipeline.geometry import find_geometry
from docclean.pipeline.record import Facts, Texts
from docclean.pipeline.settings import ReadingSettings
from docclean.pipeline.witnesses import Witnesses
from docclean.text import SURE, Reading, moved, text_of, words_of

TIMED_PIXELS = 10_000_000  # larger pages get more time in proportion
BARE_PAPER = 250


@dataclass(frozen=True)
class ReadPage:
    facts: Facts
    texts: Texts
    layout: PageLayout
    cleaned: Cleaned | None = None


class PageReader:
    def __init__(self, cleaner: Cleaner, settings: ReadingSettings) -> None:
        self.cleaner, self.settings, self.engine = cleaner, settings, rapid.engine(settings.ocr_models)

    def __call__(self, page: Page) -> ReadPage:
        if page.pixels is None:
            return ReadPage(*description.of_digital(page, identify(text_of(page.own), self.settings.lang).name))
        facts = Facts("scan" if page.is_scan else "mixed")
        cleaned, evidence = self.hear(page.pixels, facts)
        with timed(facts, "choose"):
            delivered = deliver(evidence)
        return ReadPage(*description.of_scan(page, facts, cleaned, evidence, delivered), cleaned)

    def hear(self, pixels: Pixels, facts: Facts) -> tuple[Cleaned, Evidence]:
        """Every reading of a page. Without `compare`, the lines are skimmed, and only what is in doubt goes on."""
        settings, raw, reading = self.settings, None, Reading()
        seconds = settings.ocr_timeout * max(pixels.shape[0] * pixels.shape[1] / TIMED_PIXELS, 1)
        tesseract = Tesseract(timeout=seconds, engine=settings.engine)
        with timed(facts, "find lines"):
            geometry, strips = find_geometry(pixels, self.engine)
        with timed(facts, "level"):
            witnesses = Witnesses(page := self.cleaner.levelled(pixels, geometry), strips, self.engine)
        with timed(facts, "skim"):
            in_doubt = None if settings.compare else witnesses.in_doubt(settings.lang)
        with timed(facts, "clean"):
            cleaned = self.cleaner.cleaned(page, in_doubt)
        with timed(facts, "skim"):  # now, if it was not needed sooner: a speckled page is better skimmed once clean
            witnesses.see(cleaned)
            language = witnesses.language(settings.lang, tesseract.script_of)
            tesseract = replace(tesseract, lang=language.reads_as)
        with timed(facts, "read cleaned"), _flagging_time_out(facts, "cleaned"):
            reading = _read_lettering(tesseract, cleaned, witnesses.em)
        if settings.compare or not language.is_latin:
            with timed(facts, "read raw"), _flagging_time_out(facts, "raw"):
                raw = moved(tesseract.read(turn(to_grey(pixels), geometry.turns)), geometry.upright_to_level)
        with timed(facts, "read again"):
            return cleaned, witnesses.evidence(language, reading, raw, self.cleaner.runner)

    def language_of(self, pixels: Pixels) -> Language:
        geometry, strips = find_geometry(pixels, self.engine)
        witnesses = Witnesses(page := self.cleaner.levelled(pixels, geometry), strips, self.engine)
        witnesses.see(self.cleaner.cleaned(page))
        return witnesses.language(self.settings.lang, Tesseract().script_of)

    def read_line(self, grey: Pixels) -> str:
        """In Latin, Chinese or Japanese letters, whatever --ocr-models says."""
        height, width = grey.shape
        return text_of([rapid.engine().read(grey, Strip(width / 2, height / 2, width, height, 0))]).strip()


def _read_lettering(tesseract: Tesseract, cleaned: Cleaned, em: float) -> Reading:
    lettering = cleaned.restoration.lettering
    if cleaned.stretches is not None:
        return read_stacked(tesseract, lettering, cleaned.stretches, em)
    if lettering.min() >= BARE_PAPER:
        return []
    # Layout analysis finds nothing on a page with only a few words.
    return tesseract.read(lettering, dpi=300) or tesseract.read(lettering, Layout.SPARSE, 300)


def deliver(evidence: Evidence) -> Reading:
    language, readings = evidence.language, evidence.readings
    if language.is_for_tesseract_alone:
        return max((readings[CLEANED], readings.get(RAW, [])), key=_sure_letters)
    # The second engine is at its best in Chinese and Japanese, where Tesseract's words are not even its own.
    words = words_of(readings[SECOND]) if language.is_cjk else choose(evidence)
    lines, strays = Homes(evidence.strips).sort(words)
    pointed = [[replace(word, angle=strip.angle) for word in line] for strip, line in zip(evidence.strips, lines)]
    pieces = [
        piece
        for line in pointed
        if line
        for piece in (phrases(line, evidence.em) if is_level(line[0].angle) else [line])
    ]
    return in_reading_order([*pieces, *([word] for word in strays)], evidence.em)


def _sure_letters(reading: Reading) -> int:
    return sum(len(word.text) * (1 if word.confidence >= SURE else -1) for word in words_of(reading))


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
