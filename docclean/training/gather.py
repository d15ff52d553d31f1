"""Reading folders of pages into training material, within a share of the run's time."""

import hashlib
import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

import cv2
from pydantic import TypeAdapter

from docclean.batch.find import LINES_SUFFIX, Source, find
from docclean.cleaning.cleaner import Cleaner
from docclean.damage_kinds import KINDS
from docclean.errors import BadDocument, SetupError, TransientError
from docclean.files import write_text
from docclean.formats.document import open_document, read_page
from docclean.imaging.geometry import scaling
from docclean.imaging.measure import at_working_scale
from docclean.imaging.paper import even_paper
from docclean.imaging.pixels import Pixels, to_grey
from docclean.model.network import PATCH
from docclean.ocr.merge import merge
from docclean.ocr.second_look import SecondLook
from docclean.ocr.tesseract import Layout, ReadingTimedOut, Tesseract
from docclean.text import Word, moved
from docclean.text_files import read_text
from docclean.training import labelling
from docclean.training.material import UNLABELLED, Material, RealLine
from docclean.training.patches import STRIDE, bare_paper, inked_patches

MAX_PAGES = 200  # from each folder and label; with PATCHES_PER_PAGE this bounds memory
LABELS = TypeAdapter(list[labelling.Labels])

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labeller:
    """Finds the lines of a real scan whose words are known."""

    cleaner: Cleaner | None
    lang: str
    cache: Path
    """Labels are kept here, so that a resumed run, or another with the same --out, does not read pages again."""

    def lines(self, source: Source, scaled: Pixels, scale: float) -> list[RealLine]:
        transcription = source.path.with_suffix(LINES_SUFFIX)
        truth = labelling.read_transcription(transcription) if transcription.exists() else []
        text = read_text(source.truth) if source.truth else ""
        kept = (
            self.cache
            / f"{hashlib.sha256(scaled.tobytes() + repr((truth, text, self.lang)).encode()).hexdigest()[:24]}.json"
        )
        if not kept.exists():
            labels = self._label(scaled, moved([truth], scaling(scale, scale))[0], text)
            write_text(kept, LABELS.dump_json(labels).decode())
        labels = LABELS.validate_json(kept.read_bytes())
        return [line for words in labels for line in labelling.cut_lines(scaled, words)]

    def _label(self, scaled: Pixels, truth: list[Word], text: str) -> list[labelling.Labels]:
        tesseract, grey = Tesseract(self.lang, timeout=20), to_grey(scaled)
        shown = self.cleaner.restore([scaled])[0].lettering if self.cleaner else cv2.GaussianBlur(grey, (0, 0), 1.2)
        if truth:
            return list(labelling.transcribed(tesseract.read(shown, Layout.BLOCK, dpi=300), truth))
        cleaned = tesseract.read(shown, dpi=300)
        if text:
            return list(labelling.transcribed(cleaned, labelling.lines_in(cleaned, text)))
        raw = tesseract.read(grey, dpi=300)
        if not (self.cleaner and (recogniser := self.cleaner.network.recogniser)):
            return list(labelling.agreed(cleaned, raw))
        # Words that Tesseract misreads and the second look is sure of have the most to teach.
        delivered = merge(cleaned, raw, SecondLook(recogniser)(shown, grey, cleaned))
        return list(labelling.transcribed(cleaned, list(map(labelling.sure_part, delivered))))


def gather(noisy: list[Path], clean: list[Path], labeller: Labeller | None, seconds: float, seed: int) -> Material:
    material, random, started = Material(), Random(seed), time.monotonic()
    for _, _, scaled, _ in _pages(clean, random, started + seconds * (0.1 if labeller and noisy else 0.4)):
        material.clean += inked_patches(scaled, (PATCH, PATCH + STRIDE), random)
    for source, label, scaled, scale in _pages(noisy, random, started + seconds):
        scaled = even_paper(scaled) if labeller else scaled
        if patches := inked_patches(scaled, (PATCH, PATCH), random):
            material.noisy.setdefault(label, []).extend(patches)
        material.papers += bare_paper(scaled, random)
        with suppress(ReadingTimedOut):
            if labeller and (lines := labeller.lines(source, scaled, scale)):
                material.lines.append(random.sample(lines, min(len(lines), 120)))
    for folders, found in ((clean, material.clean), (noisy, material.noisy)):
        if folders and not found:
            raise SetupError(f"No page with ink on it was found in {folders[0]}.", "Give a folder of PDFs or images.")
    return material


def _pages(folders: list[Path], random: Random, deadline: float) -> Iterator[tuple[Source, int, Pixels, float]]:
    """File, label, pixels and scale. Folders take turns, and each gives a page however short the time."""
    by_folder: dict[tuple[Path, int], list[Source]] = defaultdict(list)
    for folder in folders:
        for source in find(folder).sources:
            names = [part.lower() for part in (folder.name, *source.name.split("/")[:-1])]
            label = next((KINDS.index(name) for name in reversed(names) if name in KINDS), UNLABELLED)
            by_folder[folder, label].append(source)
    streams = [zip(itertools.repeat(label), _shuffled_pages(files, random)) for (_, label), files in by_folder.items()]
    for turn in itertools.islice(itertools.zip_longest(*streams), MAX_PAGES):
        for label, (source, pixels) in filter(None, turn):
            scaled = at_working_scale(pixels)
            yield source, label, scaled, scaled.shape[1] / pixels.shape[1]
        if time.monotonic() > deadline:
            return


def _shuffled_pages(sources: list[Source], random: Random) -> Iterator[tuple[Source, Pixels]]:
    """One page of each file, then a second of each, and so on."""
    left: dict[Source, list[int] | None] = dict.fromkeys(random.sample(sources, len(sources)))
    while left:
        for source, numbers in list(left.items()):
            try:
                with open_document(source.path) as document:
                    numbers = left[source] = numbers or random.sample(range(len(document)), len(document))
                    pixels = read_page(document, numbers.pop(), "whole").pixels
                assert pixels is not None
                yield source, pixels
            except (BadDocument, TransientError) as error:
                log.warning("Left out %s: %s", source.path, error.cause)
                numbers = None
            if not numbers:
                del left[source]
