"""What runs in a worker process: counting a document's pages, and cleaning and reading them.

The caller imports this too, to name a function, so whatever is slow to import is lazy.
"""

import functools
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

lazy import cv2
lazy import numpy as np

from docclean.access import Readers
from docclean.batch.blame import one_document
from docclean.batch.find import Source
from docclean.batch.output import SIDES, Output
from docclean.batch.settings import Settings
from docclean.batch.shards import Job, PendingPage, Shard, ShardResult
from docclean.errors import BadDocument, TransientError
from docclean.files import digest_of, write_bytes
from docclean.imports import quick_imports
from docclean.pipeline.record import PageRecord
from docclean.pipeline.settings import ReadingSettings
lazy from docclean.formats import pictures
lazy from docclean.formats.document import PagedFile, open_document, read_page
lazy from docclean.formats.page import Page
lazy from docclean.formats.pictures import Picture
lazy from docclean.formats.png import page_png, thresholded
lazy from docclean.imaging.pixels import Pixels, turn
lazy from docclean.imaging.previews import VIEWS, cleaning_previews, scan_preview
lazy from docclean.ocr import rapid
lazy from docclean.pipeline.cleaner import Levelled
lazy from docclean.pipeline.geometry import find_geometry
lazy from docclean.pipeline.loading import load_cleaner, page_reader
lazy from docclean.pipeline.page_reader import PageReader, timed
lazy from docclean.pipeline.straightening import split, straightened

CLEANED_SIZE_BUDGET = 1.4  # times the input's bytes


def prepare(settings: ReadingSettings) -> bool:
    """Load the model, and say whether it is on a GPU."""
    with quick_imports():
        return load_cleaner(settings.model, settings.device).runner.on_gpu


def warm_up(settings: ReadingSettings) -> None:
    """Pay what a first page costs beyond the others."""
    with quick_imports():
        reader = page_reader(settings)
    sample = cv2.putText(
        np.full((96, 448), 255, np.uint8), "docclean", (20, 60), cv2.FONT_HERSHEY_COMPLEX, 1.5, (0,), 3
    )
    _threads(1).submit(reader, Page(sample, None)).result()


def count_pages(source: Source) -> int:
    with one_document(source), open_document(source.path) as document:
        return len(document)


def survey(source: Source) -> tuple[int, str]:
    """The number of pages, and a digest of the file."""
    with one_document(source):
        return count_pages(source), digest_of(source.path)


class _OpenDocument:
    """The last document stays open, since opening a long one for each shard would cost more the longer it is."""

    def __init__(self) -> None:
        self.stack = ExitStack()
        self.current: tuple[Source, PagedFile] | None = None

    def of(self, source: Source) -> PagedFile:
        if not self.current or self.current[0] != source:
            self.close()
            self.current = source, self.stack.enter_context(open_document(source.path))
        return self.current[1]

    def close(self) -> None:
        self.current = None
        self.stack.close()


_open = _OpenDocument()
_threads = functools.cache(ThreadPoolExecutor)  # each thread keeps its Tesseract from shard to shard


def read_shard(job: Job, shard: Shard) -> ShardResult:
    """This thread alone decodes pages, as PyMuPDF demands, and runs at most `job.threads` ahead."""
    reader = page_reader(job.settings)
    running: deque[Future[PageRecord]] = deque()
    results: ShardResult = []

    def collect() -> None:
        try:
            with one_document(shard[len(results)].source):
                results.append(running.popleft().result())
        except (BadDocument, TransientError) as error:
            _open.close()
            results.append(error)

    for pending in shard:
        running.append(_start(job, reader, pending))
        if len(running) >= job.threads:
            collect()
    while running:
        collect()
    return results


class _Decoded(NamedTuple):
    page: Page
    whole: Page | None
    """For --keep-pages, if `page` leaves something out."""
    scan: Page | None
    """For --show cleaned, if `page` holds annotations."""
    input_bytes: float
    seconds: float


def _start(job: Job, reader: PageReader, pending: PendingPage) -> Future[PageRecord]:
    try:
        decoded = _decode(job.settings, reader, pending)
    except Exception as error:  # `collect` says whose fault it is
        failed: Future[PageRecord] = Future()
        failed.set_exception(error)
        return failed
    return _threads(job.threads).submit(_read_and_keep, job, reader, pending, decoded)


def _decode(settings: Settings, reader: PageReader, pending: PendingPage) -> _Decoded:
    started, document, number = time.perf_counter(), _open.of(pending.source), pending.number
    page = read_page(document, number, read_line=reader.read_line)
    whole = read_page(document, number, "whole") if settings.keep_pages and (page.own or not page.is_scan) else None
    scan = (
        read_page(document, number, "scan") if settings.show == "cleaned" and page.is_scan and page.annotated else None
    )
    input_bytes = pending.source.size / len(document)
    if pending.number == len(document):
        _open.close()
    return _Decoded(page, whole, scan, input_bytes, time.perf_counter() - started)


def _read_and_keep(job: Job, reader: PageReader, pending: PendingPage, decoded: _Decoded) -> PageRecord:
    def restore(other: Page) -> Pixels:
        assert other.pixels is not None
        return next(reader.cleaner.clean([other.pixels]))

    output, (source, number), (page, whole, scan, input_bytes, _) = job.output, pending, decoded
    page = straightened(page, reader.engine) if job.settings.straighten else page
    result = reader(page)
    result.facts.seconds["decode"] = round(decoded.seconds, 4)
    with timed(result.facts, "pictures"):
        if whole:
            _write_page(output.page(source.name, number), output, source, whole, restore(whole), input_bytes)
        if cleaned := result.cleaned:
            restored = reader.cleaner.finished(cleaned) if job.settings.restores_pages() else None
            result.facts.ink_removed = _write_previews(output, pending, page, cleaned, restored)
            if restored is not None and job.settings.keep_pages and not whole:
                _write_page(output.page(source.name, number), output, source, page, restored, input_bytes)
            if restored is not None and job.settings.show == "cleaned" and page.is_scan:
                shown = restore(scan) if scan else turn(restored, -cleaned.geometry.turns)
                picture = _cleaned_picture(shown, page.bilevel, CLEANED_SIZE_BUDGET * input_bytes + 4000)
                write_bytes(
                    output.work(source.name) / str(number),
                    picture.entries.encode() + b"\n" + picture.stream,
                    output.scratch,
                )
    return PageRecord(number, result.facts, result.texts, result.layout.pack())


def _write_previews(
    output: Output, pending: PendingPage, page: Page, levelled: Levelled, restored: Pixels | None
) -> float | None:
    """Returns the share of the ink that cleaning removed."""
    back = 0 if page.is_scan else -levelled.geometry.turns  # a born-digital page is not turned for its pictures
    scan = turn(levelled.upright, back)
    views, ink_removed = ({}, None) if restored is None else cleaning_previews(scan, turn(restored, back))
    views["before"] = scan_preview(scan, levelled.geometry.em)
    for view in VIEWS:
        path = output.preview(pending.source.name, pending.number, view)
        if view in views:
            write_bytes(path, views[view], output.scratch, durable=False)
        else:
            path.unlink(missing_ok=True)
    return ink_removed


def redraw_previews(job: Job, pending: PendingPage) -> None:
    settings = job.settings.for_this_machine()
    cleaner = load_cleaner(settings.model, settings.device)
    with one_document(pending.source):
        page = read_page(_open.of(pending.source), pending.number)
        page = straightened(page, rapid.engine()) if settings.straighten else page
        if page.pixels is not None:
            levelled = cleaner.levelled(page.pixels, find_geometry(page.pixels, rapid.engine())[0])
            restored = cleaner.finished(cleaner.cleaned(levelled)) if settings.restores_pages() else None
            _write_previews(job.output, pending, page, levelled, restored)


def clean_pages(output: Output, settings: Settings, source: Source, numbers: range, splits: bool) -> dict[int, str]:
    """Returns why each page failed that did."""
    cleaner, failed, waiting = (
        load_cleaner(settings.model, settings.device),
        dict[int, str](),
        deque[tuple[Path, Page]](),
    )

    def pages() -> Iterator[Pixels]:
        for number in numbers:
            try:
                page = read_page(_open.of(source), number, "whole")
            except BadDocument as error:
                failed[number] = str(error)
                continue
            page = replace(page, own=[], annotated=False)  # all of it is in the pixels
            page = straightened(page, rapid.engine()) if settings.straighten else page
            parts = split(page, rapid.engine()) if splits else [page]
            if settings.straighten and len(parts) > 1:  # each half has a skew of its own
                parts = [straightened(part, rapid.engine()) for part in parts]
            sides = list(SIDES) if len(parts) > 1 else [""]
            for side in {"", *SIDES} - set(sides):
                output.remove(output.page(source.name, number, side))
            for side, part in zip(sides, parts):
                assert part.pixels is not None
                waiting.append((output.page(source.name, number, side), part))
                yield part.pixels

    with one_document(source):
        for restored in cleaner.clean(pages()):
            target, page = waiting.popleft()
            _write_page(target, output, source, page, restored, source.size / len(_open.of(source)))
    return failed


def _write_page(target: Path, output: Output, source: Source, page: Page, restored: Pixels, input_bytes: float) -> None:
    output.write(target, page_png(restored, page.dpi, input_bytes, page.bilevel), Readers.of(source.path, output.root))


def _cleaned_picture(restored: Pixels, bilevel: bool, budget: float) -> Picture:
    if bilevel:
        return pictures.lossless(thresholded(restored))
    return pictures.within(restored, budget)
