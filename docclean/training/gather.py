"""Reading folders of pages into training material, within a share of the run's time."""

import hashlib
import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
from pydantic import TypeAdapter

from docclean.batch.find import LINES_SUFFIX, Source, find
from docclean.damage_kinds import KINDS
from docclean.errors import BadDocument, SetupError, TransientError
from docclean.files import write_text
from docclean.formats.document import open_document, read_page
from docclean.imaging.geometry import scaling
from docclean.imaging.paper import even_paper
from docclean.imaging.pixels import Pixels
from docclean.model.architecture import PATCH
from docclean.ocr import rapid
from docclean.ocr.features import CLEANED
from docclean.pipeline.geometry import at_working_scale
from docclean.pipeline.page_reader import PageReader, deliver
from docclean.pipeline.record import Facts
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

    reader: PageReader
    cache: Path
    """Labels are kept here, so that a resumed run, or another with the same --out, does not read pages again."""

    def lines(self, source: Source, scaled: Pixels, scale: float) -> list[RealLine]:
        transcription = source.path.with_suffix(LINES_SUFFIX)
        truth = labelling.read_transcription(transcription) if transcription.exists() else []
        text = read_text(source.truth) if source.truth else ""
        key = scaled.tobytes() + repr((truth, text, self.reader.settings.lang)).encode()
        if not (kept := self.cache / f"{hashlib.sha256(key).hexdigest()[:24]}.json").exists():
            labels = self._label(scaled, moved([truth], scaling(scale, scale))[0], text)
            write_text(kept, LABELS.dump_json(labels).decode())
        labels = LABELS.validate_json(kept.read_bytes())
        return [line for words in labels for line in labelling.cut_lines(scaled, words)]

    def _label(self, scaled: Pixels, truth: list[Word], text: str) -> list[labelling.Labels]:
        """Words that Tesseract misreads and the delivered text is sure of have the most to teach."""
        cleaned, evidence = self.reader.hear(scaled, Facts("scan"))
        if cleaned.geometry.turns:
            return []
        back = np.linalg.inv(cleaned.geometry.to_level)
        reading = moved(evidence.readings[CLEANED], back)
        if text and not truth:
            truth = labelling.lines_in(reading, text)
        return list(
            labelling.transcribed(reading, truth or list(map(labelling.sure_part, moved(deliver(evidence), back))))
        )


def gather(noisy: list[Path], clean: list[Path], labeller: Labeller | None, seconds: float, seed: int) -> Material:
    material, random, started = Material(), Random(seed), time.monotonic()
    for _, _, scaled, _ in _pages(clean, random, started + seconds * (0.1 if labeller and noisy else 0.4)):
        material.clean += inked_patches(scaled, (PATCH, PATCH + STRIDE), random)
    for source, label, scaled, scale in _pages(noisy, random, started + seconds):
        scaled = even_paper(scaled) if labeller else scaled
        if patches := inked_patches(scaled, (PATCH, PATCH), random):
            material.noisy.setdefault(label, []).extend(patches)
        material.papers += bare_paper(scaled, random)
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
            yield source, label, *at_working_scale(pixels, rapid.engine())
        if time.monotonic() > deadline:
            return


def _shuffled_pages(sources: list[Source], random: Random) -> Iterator[tuple[Source, Pixels]]:
    """One page of each file, then a second of each, and so on."""
    left: dict[Source, list[int] | None] = dict.fromkeys(random.sample(sources, len(sources)))
    while left:
        for source, numbers in list(left.items()):
            try:
                with open_document(source.path) as document:
                    numbers = left[source] = numbers or random.sample(range(1, len(document) + 1), len(document))
                    pixels = read_page(document, numbers.pop(), "whole").pixels
                assert pixels is not None
                yield source, pixels
            except (BadDocument, TransientError) as error:
                log.warning("Left out %s: %s", source.path, error.cause)
                numbers = None
            if not numbers:
                del left[source]
