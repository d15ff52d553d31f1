"""Hearing every reading of a cleaned page: its language first, then Tesseract, then whichever others it needs."""

from collections.abc import Callable

from docclean.imaging.lines import Strip
from docclean.imaging.pixels import Pixels, shrink, to_grey
from docclean.model.recogniser import Recogniser
from docclean.ocr import language as languages
from docclean.ocr.alignment import Homes
from docclean.ocr.features import CLEANED, INK_CELL, RAW, SECOND, SECOND_CLEANED, TUNED, Evidence
from docclean.ocr.language import Language
from docclean.ocr.language_names import AUTO
from docclean.ocr.rapid import Rapid
from docclean.ocr.rereading import ILLEGIBLE, StripReader, agree, is_plain, is_settled, undetected
from docclean.ocr.second_look import phrases, second_look
from docclean.pipeline.cleaner import Cleaned
from docclean.pipeline.geometry import TARGET_EM
from docclean.text import SURE, Reading, Word, box_of, is_tall, text_of, words_of

SAMPLE_LINES = 4, 20  # at first, and if those are not English: they may be only a foreign address
SPARSEST_READING = 0.7  # sure letters for each height of a strip; print that the engine knows gives 2 or more
LONGEST_PHRASE = 12  # ems: the recogniser was tuned on short stretches
SPECKLED = 0.3  # of the inked area; past this, the second engine makes nothing of the scan


class Witnesses:
    def __init__(self, cleaned: Cleaned, strips: list[Strip], engine: Rapid) -> None:
        self.cleaned, self.strips, self.lettering = cleaned, strips, cleaned.restoration.lettering
        self.em = (cleaned.geometry.em or 0) * cleaned.geometry.scale or TARGET_EM
        self.on_scan, self.on_lettering = StripReader(engine, cleaned.level), StripReader(engine, self.lettering)
        if cleaned.restoration.damage.get("salt_pepper", 0) > SPECKLED:
            self.on_scan = StripReader(engine, cleaned.restoration.page)

    def language(self, asked: str, find_script: Callable[[Pixels], str]) -> Language:
        """From the longest lines. If the second engine makes little of them, it may lack their script."""
        if asked != AUTO and "+" not in asked:
            return Language(asked, asked)
        longest = sorted(self.strips, key=lambda strip: -strip.length / strip.height)
        for count in SAMPLE_LINES:
            sample = list(map(self.on_scan.read, lines := longest[:count]))
            if (found := languages.identify(text_of(sample), asked)).name == "eng":
                break
        letters = sum(
            letter.isascii() and letter.isalnum() for w in words_of(sample) if w.confidence >= SURE for letter in w.text
        )
        if found.is_cjk or letters >= SPARSEST_READING * sum(line.length / line.height for line in lines):
            return found
        if asked == AUTO:
            return languages.of_script(find_script(self.lettering)) or found
        other = (name for name in asked.split("+") if not Language(name).is_latin)
        return Language(next(other, found.name), asked)

    def evidence(
        self, language: Language, cleaned: Reading, raw: Reading | None, recogniser: Recogniser | None
    ) -> Evidence:
        """`cleaned` and `raw` are Tesseract's readings, on the level page."""
        strips = self.strips + list(undetected(cleaned, self.strips, self.em, 0))
        strips += undetected(raw or [], strips, self.em, ILLEGIBLE)
        readings = {CLEANED: cleaned, SECOND: [], SECOND_CLEANED: []} | ({} if raw is None else {RAW: raw})
        homes, show_through = Homes(strips), list[Word]()
        for number, (strip, words) in enumerate(zip(strips, homes.sort(words_of(homes.along(cleaned)))[0])):
            if not is_settled(strip, words, language):
                if back := self.on_scan.show_through(strip):
                    show_through += back
                else:
                    strips[number] = strip = self.on_scan.pointed(strip)
                readings[SECOND].append(second := self.on_scan.read(strip))
                if not agree(second, words) and min((word.confidence for word in second), default=0) < SURE:
                    readings[SECOND_CLEANED].append(self.on_lettering.read(strip))
        if recogniser and language.is_latin:
            pieces = (phrase for line in cleaned for phrase in phrases(line, self.em, LONGEST_PHRASE))
            unsure = [box_of(phrase) for phrase in pieces if not all(is_plain(word, language) for word in phrase)]
            level = [box for box in unsure if not is_tall(box) or box[3] - box[1] < 2 * self.em]
            readings[TUNED] = second_look(recogniser, self.lettering, to_grey(self.cleaned.level), level)
        return Evidence(readings, strips, language, self.em, shrink(self.lettering, INK_CELL), show_through)
