"""Opening any file of pages. Whatever goes wrong on the way comes out as an error with a cause and a remedy."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from docclean.errors import BadDocument, DoccleanError, TransientError
from docclean.formats.image_file import ImageFile
from docclean.formats.page import Page
from docclean.formats.pdf_file import PdfFile
from docclean.limits import check_pages

Document = PdfFile | ImageFile


@contextmanager
def blaming_the_file() -> Iterator[None]:
    try:
        yield
    except DoccleanError, MemoryError:
        raise
    except Exception as error:  # decoders raise nearly every type there is
        if isinstance(error, OSError) and error.errno not in (None, 22):
            raise TransientError(
                f"The file could not be read: {error.strerror}.", "Check that it is still there and readable."
            ) from error
        raise BadDocument(
            f"The file is damaged, or is not a valid PDF or image ({error}).", "Scan or copy it again."
        ) from error


@contextmanager
def open_document(path: Path) -> Iterator[Document]:
    with blaming_the_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if not start:
            raise BadDocument("The file is empty.", "Scan or copy it again.")
        document = PdfFile(path) if b"%PDF-" in start else ImageFile(path)
        check_pages(len(document))
        if not len(document):
            raise BadDocument("The file is damaged: it has no pages.", "Scan or copy it again.")
    with closing(document):
        yield document


def read_page(document: Document, number: int, whole: bool = False) -> Page:
    """`number` counts from 0."""
    with blaming_the_file():
        return document.read(number, whole)


def pages_in(path: Path) -> Iterator[Page]:
    """Every page, with all that it shows in its pixels."""
    with open_document(path) as document:
        for number in range(len(document)):
            yield read_page(document, number, whole=True)
