"""A document that has been read, and saving it in any format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from docclean.access import Readers
from docclean.errors import BadDocument, OutputError, SetupError
from docclean.files import atomic, signature_of
from docclean.formats.document import PagedFile, open_document
from docclean.formats.exports import exported
from docclean.formats.image_file import ImageList
from docclean.formats.layout import PageLayout
from docclean.formats.searchable import is_searchable_copy, write_searchable
from docclean.formats.suffixes import RESULT_SUFFIXES, SUFFIXES, Format
from docclean.formats.transcript import TextPage, transcribe
from docclean.pipeline.record import Facts


@dataclass(frozen=True)
class Scan:
    """Where a document's pages come from."""

    source: Path | list[Image.Image]
    password: str = field(default="", repr=False)

    def open(self) -> AbstractContextManager[PagedFile]:
        if isinstance(self.source, Path):
            return open_document(self.source, self.password)
        return nullcontext(ImageList(self.source))

    def signature(self) -> str:
        with suppress(OSError):  # opening it will name the cause
            return signature_of(self.source.stat()) if isinstance(self.source, Path) else ""
        return ""

    def numbers(self, pages: str | Iterable[int] | None) -> list[int]:
        """From 1, in order. `pages` may be typed, as in '1,3-5,9-'."""
        with self.open() as file:
            count = len(file)
        asked = range(1, count + 1) if pages is None else _typed(pages, count) if isinstance(pages, str) else pages
        numbers = sorted(set(asked))
        if not numbers or numbers[0] < 1 or numbers[-1] > count:
            raise SetupError(f"The document has pages 1 to {count}.", "Ask for some of those.")
        return numbers


def _typed(pages: str, count: int) -> Iterator[int]:
    for part in re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", pages).strip(" ,")):
        span = re.fullmatch(r"(\d{1,9})?(-(\d{1,9})?)?", part)
        first, last = (int(span[1] or 1), int(span[3] or count) if span[2] else int(span[1] or 0)) if span else (1, 0)
        if last < first <= count:
            raise SetupError(f"'{pages}' is not a list of pages.", "Write it like 1,3-5,9-.")
        yield from (first, *range(first, min(last, count + 1) + 1))


class PageResult(NamedTuple):
    number: int
    facts: Facts
    layout: PageLayout | None
    """None for a page that could not be read at all."""


class Document:
    def __init__(self, scan: Scan, signature: str, results: Sequence[PageResult]) -> None:
        """`signature` is the scan's, from before it was read."""
        self._scan, self._signature = scan, signature
        self._layouts = {number: layout for number, _, layout in results if layout}
        self.pages: list[TextPage] = [
            transcribe(number, layout or PageLayout.unread()) for number, _, layout in results
        ]
        self.failures: dict[int, str] = {number: " ".join(facts.flags) for number, facts, _ in results if facts.flags}
        """By page number, why each page was not read, or not in full."""

    @property
    def text(self) -> str:
        """With a form feed between pages."""
        return "\f".join(page.text for page in self.pages)

    def save(self, path: str | Path, format: Format | None = None, pdfa: bool = False) -> list[str]:
        """The extension picks the format, unless one is given. Returns anything that the user should know."""
        path, source, notes = Path(path).expanduser(), self._scan.source, []
        format = check_target(path, format, self._scan)
        try:
            with atomic(path.resolve()) as partial:
                partial.touch()
                with suppress(FileNotFoundError):
                    (Readers.of(source, path.parent) if isinstance(source, Path) else Readers()).restrict(partial)
                if format == "pdf":
                    notes = self._write_pdf(partial, pdfa)
                else:
                    name = source.name if isinstance(source, Path) else ""
                    with partial.open("w", encoding="utf-8", errors="replace") as file:
                        file.writelines([self.text] if format == "txt" else exported(format, name, self.pages))
        except OSError as error:
            raise OutputError(f"{path} cannot be written: {error.strerror}.", "Choose another place.") from error
        return notes

    def _write_pdf(self, path: Path, pdfa: bool) -> list[str]:
        if self._scan.signature() != self._signature:
            raise BadDocument("The scan has changed or gone since it was read.", "Read it again.")
        with self._scan.open() as file:
            sheets = ((self._layouts.get(number), None) for number in range(1, len(file) + 1))
            return write_searchable(file, sheets, path, pdfa)


def check_target(path: Path, format: Format | None, scan: Scan) -> Format:
    """Returns the format. `ocr *.pdf` in a folder of two scans must not cost the second."""
    if path.is_dir() or not (format := format or RESULT_SUFFIXES.get(path.suffix.lower())):
        raise SetupError(f"{path} names no result.", f"Give a file that ends in one of {', '.join(RESULT_SUFFIXES)}.")
    if path.exists() and isinstance(source := scan.source, Path) and source.exists() and path.samefile(source):
        raise SetupError(f"{path} is the input, which is never changed.", "Give the result another name.")
    if path.exists() and not path.is_file():
        raise SetupError(f"{path} is not a file.", "Give - to write to a pipe.")
    could_be_scan = path.exists() and path.stat().st_size and path.suffix.lower() in SUFFIXES
    if could_be_scan and not is_searchable_copy(path, scan.password):
        raise OutputError(f"{path} is in the way: docclean did not write it.", "Move it away, or give another name.")
    return format
