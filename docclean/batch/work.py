"""What runs in a worker process: counting a document's pages, and cleaning and reading them."""

import functools
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import torch

from docclean.batch.access import Readers
from docclean.batch.blame import one_document
from docclean.batch.find import Source, signature_of
from docclean.batch.output import Output
from docclean.batch.settings import Settings
from docclean.batch.shards import Job, PendingPage, Shard
from docclean.cleaning.cleaner import Cleaner
from docclean.errors import BadDocument, DoccleanError, TransientError
from docclean.files import digest_of, write_bytes
from docclean.formats import pictures
from docclean.formats.document import Document, blaming_the_file, open_document, read_page
from docclean.formats.page import Page
from docclean.formats.pictures import Picture
from docclean.imaging.pixels import Pixels, to_grey, to_png, turn
from docclean.imaging.previews import previews
from docclean.model.catalogue import locate
from docclean.ocr.tesseract import require_languages
from docclean.pipeline.page_reader import PageReader, timed
from docclean.pipeline.record import Facts, PageRecord

CLEANED_SIZE_BUDGET = 1.4  # times the input's bytes


def prepare(settings: Settings) -> str:
    """Load the model, so that a fault in the set-up shows before any work. Returns the kind of device."""
    return page_reader(settings).cleaner.device.type


def warm_up(settings: Settings) -> None:
    """Pay what a first page costs beyond the others."""
    reader = page_reader(settings)
    sample = cv2.putText(
        np.full((96, 448), 255, np.uint8), "docclean", (20, 60), cv2.FONT_HERSHEY_COMPLEX, 1.5, (0,), 3
    )
    _threads(1).submit(reader, Page(sample, None)).result()


def page_reader(settings: Settings) -> PageReader:
    require_languages(settings.lang)
    return PageReader(load_cleaner(settings.model, settings.device), settings)


def load_cleaner(model: str, device: str) -> Cleaner:
    return _cleaner(locate(model), signature_of(locate(model).stat()), device)


@functools.lru_cache(12)
def _cleaner(path: Path, signature: str, device: str) -> Cleaner:
    torch.set_num_threads(1)  # there is a worker for each core
    cv2.setNumThreads(0)
    return Cleaner.load(path, device)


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
        self.current: tuple[Source, Document] | None = None

    def of(self, source: Source) -> Document:
        if not self.current or self.current[0] != source:
            self.close()
            self.current = source, self.stack.enter_context(open_document(source.path))
        return self.current[1]

    def close(self) -> None:
        self.current = None
        self.stack.close()


_open = _OpenDocument()
_threads = functools.cache(ThreadPoolExecutor)  # each thread keeps its Tesseract from shard to shard


def read_shard(job: Job, shard: Shard) -> list[PageRecord | DoccleanError]:
    """This thread alone decodes pages, as PyMuPDF demands, and runs at most `job.threads` ahead."""
    reader = page_reader(job.settings)
    running: deque[Future[PageRecord]] = deque()
    results: list[PageRecord | DoccleanError] = []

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


def _start(job: Job, reader: PageReader, pending: PendingPage) -> Future[PageRecord]:
    started = time.perf_counter()
    try:
        document = _open.of(pending.source)
        page = read_page(document, pending.number - 1, read_line=reader.read_line)
        wants_whole = job.settings.keep_pages and (page.own or not page.is_scan)
        whole = read_page(document, pending.number - 1, "whole").pixels if wants_whole else None
        wants_scan = job.settings.show == "cleaned" and page.is_scan and page.annotated
        scan = read_page(document, pending.number - 1, "scan").pixels if wants_scan else None
        with blaming_the_file():
            budget = CLEANED_SIZE_BUDGET * pending.source.path.stat().st_size / len(document) + 4000
        if pending.number == len(document):
            _open.close()
    except Exception as error:  # `collect` says whose fault it is
        failed: Future[PageRecord] = Future()
        failed.set_exception(error)
        return failed
    decoding = time.perf_counter() - started
    return _threads(job.threads).submit(_read_and_keep, job, reader, pending, page, whole, scan, budget, decoding)


def _read_and_keep(
    job: Job,
    reader: PageReader,
    pending: PendingPage,
    page: Page,
    whole: Pixels | None,
    scan: Pixels | None,
    budget: float,
    decoding: float,
) -> PageRecord:
    output, name, number = job.output, pending.source.name, pending.number
    result = reader(page)
    result.facts.seconds["decode"] = round(decoding, 4)
    with timed(result.facts, "pictures"):
        if whole is not None:
            write_page(output, pending.source, number, next(reader.cleaner.clean([whole])))
        if cleaned := result.cleaned:
            result.facts.ink_removed = _write_previews(output, pending, *cleaned.before_and_after)
            if job.settings.keep_pages and whole is None:
                write_page(output, pending.source, number, cleaned.restored)
            if job.settings.show == "cleaned" and page.is_scan:
                restored = (
                    turn(cleaned.restored, -cleaned.turns) if scan is None else next(reader.cleaner.clean([scan]))
                )
                picture = _cleaned_picture(restored, page.bilevel, budget)
                write_bytes(
                    output.work(name) / str(number), picture.entries.encode() + b"\n" + picture.stream, output.scratch
                )
    return PageRecord(number, result.facts, result.texts, result.layout.pack())


def _write_previews(output: Output, page: PendingPage, before: Pixels, after: Pixels) -> float:
    """Returns the share of the ink that cleaning removed."""
    views, ink_removed = previews(before, after)
    for view, jpeg in views.items():
        write_bytes(output.preview(page.source.name, page.number, view), jpeg, output.scratch, durable=False)
    return ink_removed


def redraw_previews(job: Job, page: PendingPage, facts: Facts) -> None:
    settings = job.settings.for_this_machine()
    cleaner = load_cleaner(settings.model, settings.device)
    with one_document(page.source):
        if (pixels := read_page(_open.of(page.source), page.number - 1).pixels) is not None:
            upright = turn(pixels, facts.turned // 90)
            _write_previews(job.output, page, upright, next(cleaner.clean([upright])))


def clean_pages(output: Output, settings: Settings, source: Source, numbers: range) -> dict[int, str]:
    """`numbers` count from 0. Returns why each page failed that did, counting from 1."""
    cleaner, failed, decoded = load_cleaner(settings.model, settings.device), dict[int, str](), deque[int]()

    def pages() -> Iterator[Pixels]:
        for number in numbers:
            try:
                pixels = read_page(_open.of(source), number, "whole").pixels
            except BadDocument as error:
                failed[number + 1] = str(error)
            else:
                assert pixels is not None
                decoded.append(number + 1)
                yield pixels

    with one_document(source):
        for restored in cleaner.clean(pages()):
            write_page(output, source, decoded.popleft(), restored)
    return failed


def write_page(output: Output, source: Source, number: int, pixels: Pixels) -> None:
    output.write(output.page(source.name, number), to_png(pixels), Readers.of(source.path, output.root))


def _cleaned_picture(restored: Pixels, bilevel: bool, budget: float) -> Picture:
    if bilevel:
        return pictures.lossless(cv2.threshold(to_grey(restored), 140, 255, cv2.THRESH_BINARY)[1])
    return pictures.within(restored, budget)
