"""Finding the fonts whose text does not extract as what it shows."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable

import pymupdf
from rapidfuzz import fuzz

from docclean.formats.pdf_content import render
from docclean.formats.pdf_text import Glyph, is_garbage, probe_scale, words_in
from docclean.imaging.pixels import Pixels
from docclean.text import UNSPACED, Word, joined

LineReader = Callable[[Pixels], str]
GARBAGE_SHARE = 0.2
SAMPLE_LENGTHS = 12, 50  # characters
LEAST_LIKENESS = 45  # percent: OCR of rendered type is nearly right, and a wrong mapping shares hardly a letter
LEGIBLE = re.compile(f"[A-Za-z\u00c0-\u024f]|{UNSPACED}")  # to a LineReader


class FontCheck:
    """For one document. A font that OCR has vouched for is not read again."""

    def __init__(self) -> None:
        self._sound: set[tuple[str, frozenset[int]]] = set()

    def garbled(self, page: pymupdf.Page, lines: list[list[Glyph]], read_line: LineReader | None) -> set[str]:
        runs: dict[str, list[list[Glyph]]] = defaultdict(list)
        for line in lines:
            for font, run in itertools.groupby((glyph for glyph in line if glyph.shown), lambda glyph: glyph.font):
                runs[font].append(list(run))
        garbled, grey = _without_mapping(page) & runs.keys(), None
        objects = page.get_fonts()
        for font, parts in runs.items():
            characters = [glyph.character for part in parts for glyph in part if not glyph.character.isspace()]
            # Names repeat in a document that was put together from several.
            identity = font, frozenset(entry[0] for entry in objects if font in entry[3])
            if sum(map(is_garbage, characters)) > GARBAGE_SHARE * len(characters):
                garbled.add(font)
            elif read_line and identity not in self._sound and (sample := _sample(parts)):
                grey = render(page, probe_scale(page), grey=True) if grey is None else grey
                if _reads_alike(sample, grey, probe_scale(page), read_line):
                    self._sound.add(identity)
                else:
                    garbled.add(font)
        return garbled


def _sample(runs: list[list[Glyph]]) -> Word | None:
    """The longest level run, if it claims to be in Latin or Chinese letters, as wrong mappings do."""
    words = words_in(max(runs, key=len)[: SAMPLE_LENGTHS[1]])
    if words and len((sample := joined(words)).text) >= SAMPLE_LENGTHS[0] and sample.width > 4 * sample.height:
        return sample if len(LEGIBLE.findall(sample.text)) > len(sample.text) / 3 else None
    return None


def _reads_alike(sample: Word, grey: Pixels, scale: float, read_line: LineReader) -> bool:
    left, top, right, bottom = (
        max(round(side * scale + margin), 0) for side, margin in zip(sample.box, (-4, -3, 4, 3))
    )
    crop = grey[top:bottom, left:right]
    readings = (read_line(view) for view in (crop, crop[::-1, ::-1], ~crop))
    return not crop.size or any(fuzz.ratio(text.lower(), sample.text.lower()) >= LEAST_LIKENESS for text in readings)


def _without_mapping(page: pymupdf.Page) -> set[str]:
    """Subsets of TrueType fonts that say nothing of their codes extract as plausible but arbitrary ASCII."""
    return {
        name.partition("+")[2]
        for xref, _, kind, name, *_ in page.get_fonts()
        if kind == "TrueType" and xref and not {"Encoding", "ToUnicode"} & set(page.parent.xref_get_keys(xref))
    }
