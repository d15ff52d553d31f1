"""Opening any file of pages. Whatever goes wrong on the way comes out as an error with a cause and a remedy."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from docclean.errors import BadDocument, DoccleanError, UnreadableFile, is_out_of_memory
from docclean.formats.image_file import ImageFile
from docclean.formats.page import Page, View
from docclean.formats.pdf_file import PdfFile
from docclean.formats.pdf_fonts import LineReader
from docclean.limits import check_pages


class Portfolio:
    """A PDF that is a folder of attached files. Its pages are those of its cover, then those of each file."""

    def __init__(self, cover: PdfFile) -> None:
        self.cover, self.attached, self._unread = cover, dict[str, PdfFile | ImageFile](), list[str]()
        self._stack = ExitStack()
        self._stack.callback(cover.close)
        self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        for index, name in enumerate(cover.pdf.embfile_names()):
            (path := self.folder / str(index)).write_bytes(cover.pdf.embfile_get(index))
            try:
                self.attached[name] = self._stack.enter_context(closing(_open_file(path)))
            except BadDocument:
                self._unread.append(name)
        self._pages = [(part, index) for part in (cover, *self.attached.values()) for index in range(len(part))]

    def notes(self) -> list[str]:
        unread = [f"These attached files could not be read: {', '.join(self._unread)}."] if self._unread else []
        return [
            *dict.fromkeys(note for part in (self.cover, *self.attached.values()) for note in part.notes()),
            *unread,
        ]

    def __len__(self) -> int:
        return len(self._pages)

    def is_born_digital(self, index: int) -> bool:
        part, index = self._pages[index]
        return part.is_born_digital(index)

    def read(self, index: int, view: View = "unread", read_line: LineReader | None = None) -> Page:
        part, index = self._pages[index]
        return part.read(index, view, read_line)

    def close(self) -> None:
        self._stack.close()


PagedFile = PdfFile | ImageFile | Portfolio


@contextmanager
def blaming_the_file() -> Iterator[None]:
    try:
        yield
    except DoccleanError:
        raise
    except Exception as error:  # decoders raise nearly every type there is
        if is_out_of_memory(error):
            raise
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise UnreadableFile.because(error.strerror) from error
        raise BadDocument(
            f"The file is damaged, or is not a valid PDF or image ({error}).", "Scan or copy it again."
        ) from error


def _open_file(path: Path, password: str = "") -> PdfFile | ImageFile:
    with blaming_the_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if not start:
            raise BadDocument("The file is empty.", "Scan or copy it again.")
        document = PdfFile(path, password) if b"%PDF-" in start else ImageFile(path)
        if not len(document):
            raise BadDocument("The file is damaged: it has no pages.", "Scan or copy it again.")
        return document


@contextmanager
def open_document(path: Path, password: str = "") -> Iterator[PagedFile]:
    document: PagedFile = _open_file(path, password)
    with blaming_the_file():
        if isinstance(document, PdfFile) and document.catalogue("Collection"):
            document = Portfolio(document)
    with closing(document):
        check_pages(len(document))
        yield document


def read_page(document: PagedFile, number: int, view: View = "unread", read_line: LineReader | None = None) -> Page:
    """`number` counts from 1. With `read_line`, live text is trusted only if a sample of each font reads alike."""
    with blaming_the_file():
        return document.read(number - 1, view, read_line)


def pages_in(path: Path) -> Iterator[Page]:
    """Every page, with all that it shows in its pixels."""
    with open_document(path) as document:
        for number in range(1, len(document) + 1):
            yield read_page(document, number, "whole")
