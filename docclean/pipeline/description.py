"""What is kept of a page once it has been read: its facts, its texts, and where its words lie."""

import statistics
from dataclasses import replace

import numpy as np

from docclean.formats.layout import PageLayout
from docclean.formats.page import Page
from docclean.imaging.geometry import scaling
from docclean.imaging.paper import has_marks
from docclean.ocr.features import CLEANED, RAW, Evidence
from docclean.ocr.language_names import language_tag
from docclean.pipeline.cleaner import Cleaned
from docclean.pipeline.geometry import Geometry
from docclean.pipeline.record import Facts, Texts
from docclean.text import SURE, Reading, confidence_of, text_of, words_of

BODY_POINTS = 11
MAX_PAGE_POINTS = 14_400  # the largest side that PDF viewers take


def of_digital(page: Page, language: str) -> tuple[Facts, Texts, PageLayout]:
    assert page.size
    text, pixels = text_of(page.own), (round(page.size[0] * 300 / 72), round(page.size[1] * 300 / 72))
    facts = Facts("digital" if page.own else "blank", len(words_of(page.own)), language=language if page.own else "")
    tag = language_tag(facts.language)
    layout = PageLayout(page.size, pixels, page.own, has_hidden_text=page.has_hidden_text, language=tag)
    return facts, Texts(text, text, text), layout


def of_scan(
    page: Page, facts: Facts, cleaned: Cleaned, evidence: Evidence, delivered: Reading
) -> tuple[Facts, Texts, PageLayout]:
    def confidence(reading: Reading | None) -> float | None:
        return confidence_of(words_of(reading)) if reading else None

    layout, raw = _layout(page, cleaned.geometry, delivered), evidence.readings.get(RAW)
    of_lettering = evidence.readings[CLEANED] if cleaned.stretches is None else None
    whole = layout.with_own(delivered)
    words, is_marked = words_of(whole), bool(facts.flags or evidence.strips) or has_marks(cleaned.restoration.page)
    facts = replace(
        facts,
        kind=facts.kind if words else "unread" if is_marked else "blank",
        words=len(words),
        confidence=statistics.fmean(word.confidence for word in words) if words else None,
        raw_confidence=confidence(raw),
        cleaned_confidence=confidence(of_lettering),
        unsure=sum(word.confidence < SURE for word in words) / max(len(words), 1),
        turned=90 * layout.quarter_turns,
        skew=cleaned.geometry.skew,
        damage=cleaned.restoration.damage,
        language=evidence.language.name if words else "",
        missing_language=evidence.language.missing,
    )
    raw_text, cleaned_text = (None if each is None else text_of(layout.with_own(each)) for each in (raw, of_lettering))
    texts = Texts(raw_text, cleaned_text, text_of(whole))
    return facts, texts, replace(layout, language=language_tag(facts.language))


def _layout(page: Page, geometry: Geometry, delivered: Reading) -> PageLayout:
    height, width = geometry.shape
    # An image with no believable resolution is sized by its text.
    points = min(BODY_POINTS / geometry.em if geometry.em else 72 / 300, MAX_PAGE_POINTS / max(width, height))
    size = page.size or (max(width * points, 3), max(height * points, 3))
    placement = (scaling(size[0] / width, size[1] / height) @ np.linalg.inv(geometry.to_level))[:2].flatten().tolist()
    turns = geometry.turns * page.is_scan * bool(delivered)
    return PageLayout(
        size,
        (width, height),
        page.own,
        delivered,
        tuple(placement),
        turns,
        page.has_hidden_text,
        page.covers_print,
        page.reshaped,
    )
