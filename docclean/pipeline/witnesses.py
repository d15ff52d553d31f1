"""The second engine's readings of a page, and the tuned recogniser's, each only of what needs it."""

from collections.abc import Callable
from functools import cached_property, partial

from docclean.cleaning.runner import Runner
from docclean.imaging.lines import Strip
from docclean.imaging.pixels import Pixels, shrink, to_grey
from docclean.ocr import language as languages
from docclean.ocr import skimming
from docclean.ocr.alignment import Homes
from docclean.ocr.features import CLEANED, INK_CELL, RAW, SECOND, SECOND_CLEANED, SKIMMED, TUNED, Evidence
from docclean.ocr.language import Language
from docclean.ocr.language_names import AUTO
from docclean.ocr.rapid import Rapid
from docclean.ocr.rereading import ILLEGIBLE, StripReader, agree, stretches, undetected
from docclean.ocr.second_look import phrases, second_look
from docclean.pipeline.cleaner import Cleaned, Levelled
from docclean.pipeline.geometry import TARGET_EM
from docclean.text import ALIKE, SURE, Reading, Word, box_of, is_tall, text_of, words_of

SAMPLE_LINES = 10
SPARSEST_READING = 0.7  # sure letters for each height of a strip; print that the engine knows gives 2 or more
LONGEST_PHRASE = 12  # ems: the recogniser was tuned on short stretches
SPECKLED = 0.3  # of the inked area; past this, the second engine makes nothing of the scan


class Witnesses:
    def __init__(self, page: Levelled, strips: list[Strip], engine: Rapid) -> None:
        self.strips, self.engine, self.on_scan = strips, engine, StripReader(engine, page.level)
        self.em = (page.geometry.em or 0) * page.geometry.scale or TARGET_EM

    @cached_property
    def skimmed(self) -> Reading:
        return self.on_scan.skim(self.strips)

    def in_doubt(self, asked: str) -> list[Strip] | None:
        """What a skim leaves in doubt, or None for the whole page."""
        language = languages.identify(text_of(self.skimmed), asked)
        if not (language.is_latin and self._is_legible()):
            return None
        return skimming.in_doubt(self.strips, self.skimmed, language, self.em)

    def _is_legible(self) -> bool:
        """Whether the skim makes much of the longest lines. If not, the second engine may lack their script."""
        longest = sorted(zip(self.strips, self.skimmed), key=lambda pair: -pair[0].heights)[:SAMPLE_LINES]
        sure = "".join(word.text for _, line in longest for word in line if word.confidence >= SURE)
        room = sum(strip.heights for strip, _ in longest)
        return sum(letter.isascii() and letter.isalnum() for letter in sure) >= SPARSEST_READING * room

    def see(self, cleaned: Cleaned) -> None:
        self.cleaned, self.lettering = cleaned, cleaned.restoration.lettering
        if cleaned.stretches is None and cleaned.restoration.damage.get("salt_pepper", 0) > SPECKLED:
            self.on_scan = StripReader(self.engine, cleaned.restoration.page)
            self.skimmed = self.on_scan.skim(self.strips)

    def language(self, asked: str, find_script: Callable[[Pixels], str]) -> Language:
        if asked != AUTO and "+" not in asked:
            return Language(asked, asked)
        found = languages.identify(text_of(self.skimmed), asked)
        if found.is_cjk or self._is_legible():
            return found
        if asked == AUTO:
            return languages.of_script(find_script(self.lettering)) or found
        other = (name for name in asked.split("+") if not Language(name).is_latin)
        return Language(next(other, found.name), asked)

    def evidence(self, language: Language, cleaned: Reading, raw: Reading | None, runner: Runner) -> Evidence:
        """`cleaned` and `raw` are Tesseract's readings, on the level page."""
        strips = self.strips + list(undetected(cleaned, self.strips, self.em, 0))
        strips += undetected(raw or [], strips, self.em, ILLEGIBLE)
        skimmed = self.skimmed + self.on_scan.skim(strips[len(self.strips) :])
        contested = self._contested(strips, skimmed, cleaned, language)
        words = _words_in(contested, cleaned)
        readings, turned, show_through = self._read_again(contested, words)
        readings[SKIMMED] = [line for strip, line in zip(strips, skimmed) if strip not in turned]
        if self.cleaned.stretches is None and runner.architecture.characters and language.is_latin:
            readings[TUNED] = self._second_look(words, runner)
        readings |= {CLEANED: cleaned} | ({} if raw is None else {RAW: raw})
        strips, lettering = [turned.get(strip, strip) for strip in strips], shrink(self.lettering, INK_CELL)
        return Evidence(readings, strips, language, self.em, lettering, show_through, self.cleaned.stretches)

    def _contested(self, strips: list[Strip], skimmed: Reading, cleaned: Reading, language: Language) -> list[Strip]:
        """Where Tesseract, if it was asked, does not bear the skim out."""
        if language.is_cjk:
            return strips
        if language.is_for_tesseract_alone:
            return []

        def is_contested(said: set[str], word: Word) -> bool:
            was_asked = self.cleaned.stretches is None or skimming.is_doubtful(language, word)
            return was_asked and word.text.translate(ALIKE) not in said

        return [
            stretch
            for strip, line, words in zip(strips, skimmed, _words_in(strips, cleaned))
            for stretch in stretches(strip, line, partial(is_contested, {word.text.translate(ALIKE) for word in words}))
        ]

    def _read_again(
        self, strips: list[Strip], tesseracts: Reading
    ) -> tuple[dict[str, Reading], dict[Strip, Strip], list[Word]]:
        """With the strips that proved to run the other way, and the words of the sheet's other side."""
        readings: dict[str, Reading] = {SECOND: [], SECOND_CLEANED: []}
        turned, show_through = dict[Strip, Strip](), list[Word]()
        for strip, words in zip(strips, tesseracts):
            if back := self.on_scan.show_through(strip):
                show_through += back
            elif (pointed := self.on_scan.pointed(strip)) != strip:
                turned[strip] = strip = pointed
            readings[SECOND].append(second := self.on_scan.read(strip))
            is_unsure = min((word.confidence for word in second), default=0) < SURE
            if self.cleaned.stretches is None and is_unsure and not agree(second, words):
                readings[SECOND_CLEANED].append(self.engine.read(self.lettering, strip))
        return readings, turned, show_through

    def _second_look(self, lines: Reading, runner: Runner) -> Reading:
        boxes = (box_of(phrase) for line in lines if line for phrase in phrases(line, self.em, LONGEST_PHRASE))
        level = (box for box in boxes if not is_tall(box) or box[3] - box[1] < 2 * self.em)
        scan = to_grey(self.cleaned.level)
        return list(filter(None, (second_look(runner, self.lettering, scan, box) for box in level)))


def _words_in(strips: list[Strip], reading: Reading) -> Reading:
    """For each strip."""
    homes = Homes(strips)
    return homes.sort(words_of(homes.along(reading)))[0]
