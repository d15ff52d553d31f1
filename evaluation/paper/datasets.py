"""The pages that systems are compared on, and builders that write such folders."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from docclean.access import Readers
from docclean.batch.find import TRUTH_SUFFIX, Source, dataset_of, find
from docclean.batch.output import output_name
from docclean.damage_kinds import KINDS
from docclean.errors import BadDocument, OutputError, SetupError, TransientError
from docclean.files import atomic
from docclean.formats.document import open_document, pages_in, read_page
from docclean.imaging.pixels import Pixels, to_png
from docclean.text import text_of
from evaluation.paper.damage import damaged, watermarked
from evaluation.truth import UnusableTruth, truth_of

ORIGINAL_SUFFIX = ".original.png"
WATERMARKED, UNTOUCHED = "watermarked", "untouched"
CONDITIONS = [UNTOUCHED, *(f"{kind} {strength}" for kind in KINDS for strength in (1, 2, 3))]


@dataclass(frozen=True)
class Loaded:
    pixels: Pixels
    original: Pixels | None
    truth: str | None


@dataclass(frozen=True)
class Sample:
    dataset: str
    source: Source
    number: int
    """From 1."""
    truth: str | None
    condition: str = ""
    """For a clean page, what is done to it: WATERMARKED or one of CONDITIONS."""

    def load(self) -> Loaded:
        with open_document(self.source.path) as document:
            page = read_page(document, self.number, "whole")
        assert page.pixels is not None
        if not self.condition:
            beside = self.source.path.with_suffix(ORIGINAL_SUFFIX)
            return Loaded(page.pixels, next(pages_in(beside)).pixels if beside.exists() else None, self.truth)
        random, (kind, _, strength) = Random(f"{self.source.path.name} {self.number}"), self.condition.partition(" ")
        if kind == WATERMARKED:
            pixels = watermarked(page.pixels, random)
        else:
            pixels = damaged(page.pixels, kind, int(strength), random) if strength else page.pixels
        return Loaded(pixels, page.pixels, self.truth or text_of(page.own) or None)


def find_samples(root: Path, limit: int | None, all_damage: bool) -> tuple[list[Sample], dict[str, str]]:
    """The samples, and why files were left out. Born-digital pages are clean, so they are watermarked as Dataset I."""
    datasets: dict[tuple[str, bool], list[Sample]] = defaultdict(list)
    listing = find(root)
    left_out = dict(listing.unreadable)
    for source in listing.sources:
        if not source.name.endswith(ORIGINAL_SUFFIX):
            try:
                for sample, is_clean in _samples_in(source):
                    datasets[sample.dataset, is_clean].append(sample)
            except (BadDocument, TransientError, UnusableTruth) as error:
                left_out[source.name] = str(error)
    samples = []
    for (name, is_clean), found in datasets.items():
        chosen = (
            [found[index * len(found) // limit] for index in range(limit)] if limit and limit < len(found) else found
        )
        if not is_clean:
            samples += chosen
            continue
        for condition in [WATERMARKED, *(CONDITIONS if all_damage else [])]:
            samples += [replace(sample, dataset=f"{name}, {condition}", condition=condition) for sample in chosen]
    if not samples:
        raise SetupError(f"No page was found in {root}.", "Give a folder of PDFs or images.")
    return samples, left_out


def _samples_in(source: Source) -> list[tuple[Sample, bool]]:
    with open_document(source.path) as document:
        truths = truth_of(source, len(document))
        return [
            (Sample(dataset_of(source.name), source, n + 1, truths[n] if truths else None), document.is_born_digital(n))
            for n in range(len(document))
        ]


def build_watermarked(papers: Path, target: Path, limit: int | None) -> int:
    """Dataset I: each page watermarked, with its original and its own text beside it. Returns the number of pages."""
    count = 0
    for count, (stem, sample) in enumerate(_clean_samples(papers, target, limit), 1):  # noqa: B007
        page = replace(sample, condition=WATERMARKED).load()
        assert page.original is not None
        _write(target / f"{stem}.png", sample, to_png(page.pixels))
        _write(target / f"{stem}{ORIGINAL_SUFFIX}", sample, to_png(page.original))
        if page.truth:
            _write(target / f"{stem}{TRUTH_SUFFIX}", sample, page.truth.encode())
    return count


def build_noisy(clean: Path, target: Path, limit: int | None) -> int:
    """A folder for each kind of damage, as `train --noisy` reads them. Pages take the kinds and strengths in turn."""
    count = 0
    for count, (stem, sample) in enumerate(_clean_samples(clean, target, limit), 1):
        kind = KINDS[count % len(KINDS)]
        condition = WATERMARKED if kind == "watermark" else f"{kind} {count % 3 + 1}"
        _write(target / kind / f"{stem}.png", sample, to_png(replace(sample, condition=condition).load().pixels))
    return count


def _write(target: Path, sample: Sample, contents: bytes) -> None:
    """A dataset is the same each time it is built, so a file that differs is someone else's."""
    if target.exists() and target.read_bytes() != contents:
        raise OutputError(f"{target} is in the way.", "Choose an empty output folder.")
    with atomic(target) as partial:
        partial.touch()
        Readers.of(sample.source.path, target).restrict(partial)
        partial.write_bytes(contents)


def _clean_samples(folder: Path, target: Path, limit: int | None) -> Iterator[tuple[str, Sample]]:
    if target.resolve().is_relative_to(folder.resolve()):
        raise SetupError(f"{target} lies in the input folder.", "Choose an output folder outside it.")
    samples = [sample for sample, _ in (pair for source in find(folder).sources for pair in _named_errors(source))]
    if not samples:
        raise SetupError(f"No page was found in {folder}.", "Give a folder of PDFs or images.")
    for sample in Random(0).sample(samples, min(limit or len(samples), len(samples))):
        yield f"{output_name(sample.source.name)}-{sample.number}", sample


def _named_errors(source: Source) -> list[tuple[Sample, bool]]:
    try:
        return _samples_in(source)
    except (BadDocument, TransientError, UnusableTruth) as error:
        raise SetupError(f"{source.name}: {error}") from error
