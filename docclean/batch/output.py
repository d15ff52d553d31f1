"""Where each result goes in the output folder, and writing it there."""

import errno
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from docclean.access import Readers
from docclean.batch import ownership
from docclean.batch.ownership import STATE_FOLDER
from docclean.errors import OutputError, TransientError
from docclean.files import atomic
from docclean.formats.suffixes import SUFFIXES

MAX_NAME_BYTES = 245  # file systems allow 255, and outputs add a suffix
EXPORTS = {"hocr": ".hocr", "json": ".json", "alto": ".xml"}  # folders, and the suffix of their files
OUR_FOLDERS = ("pdf", "text", "text-raw", *EXPORTS, "pages", "report", STATE_FOLDER)
SIDES = "ab"  # of a spread
WHOLE_FOLDER_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG, errno.EACCES, errno.EPERM)


@dataclass(frozen=True)
class Output:
    root: Path

    def pdf(self, name: str) -> Path:
        return self.root / "pdf" / pdf_name(name)

    def text(self, name: str) -> Path:
        return self.root / "text" / f"{output_name(name)}.txt"

    def raw_text(self, name: str) -> Path:
        return self.root / "text-raw" / f"{output_name(name)}.txt"

    def export(self, name: str, kind: str) -> Path:
        return self.root / kind / f"{output_name(name)}{EXPORTS[kind]}"

    def page(self, name: str, number: int, side: str = "") -> Path:
        """`number` counts from 1, here and below. The halves of a spread have a `side`."""
        return self.root / "pages" / output_name(name) / f"{number:04}{side}.png"

    def files(self, name: str) -> list[Path]:
        """Every output that a document can have, but for its pages."""
        return [self.pdf(name), self.text(name), self.raw_text(name), *(self.export(name, kind) for kind in EXPORTS)]

    def pages(self, name: str) -> list[Path]:
        return [path for path in self.page(name, 1).parent.glob("*.png") if path.stem.rstrip(SIDES).isdecimal()]

    def has_written(self, name: str) -> bool:
        return any(path.exists() and ownership.is_recorded(self.root, path) for path in self.files(name))

    def check_free(self, path: Path) -> None:
        if os.path.lexists(path) and not ownership.is_ours(self.root, path):
            raise TransientError(
                f"{path} is in the way: docclean did not write it, or it was changed since.",
                "Move it away, or choose another output folder.",
            )

    @contextmanager
    def writing(self, target: Path, readers: Readers = Readers()) -> Iterator[Path]:
        """Yields a path to write, which becomes `target` once it is whole."""
        self.check_free(target)
        with atomic(target, self.scratch) as partial:
            yield partial
            readers.restrict(partial)
            ownership.record(self.root, target, partial, target)

    def write(self, target: Path, contents: bytes | str, readers: Readers = Readers()) -> None:
        with self.writing(target, readers) as partial:
            partial.write_bytes(contents.encode(errors="replace") if isinstance(contents, str) else contents)

    def remove(self, path: Path) -> None:
        """Only if it is ours."""
        if ownership.is_ours(self.root, path):
            path.unlink()
            ownership.forget(self.root, path)

    def drop_pages_after(self, name: str, count: int) -> None:
        """A file that has lost pages must not keep those of its longer self."""
        for path in self.pages(name):
            if int(path.stem.rstrip(SIDES)) > count:
                self.remove(path)

    def preview(self, name: str, number: int, view: str) -> Path:
        return self.previews / f"{page_tag(name, number)}-{view}.jpg"

    def work(self, name: str) -> Path:
        """Restored pages wait here until their PDF is made."""
        return self.state / "work" / tag_of(name)

    @property
    def report(self) -> Path:
        return self.root / "report"

    @property
    def previews(self) -> Path:
        return self.report / "previews"

    @property
    def state(self) -> Path:
        return self.root / STATE_FOLDER

    @property
    def scratch(self) -> Path:
        return self.state / "scratch"

    @property
    def ledger(self) -> Path:
        return self.state / "ledger.sqlite"


def cannot_write(error: Exception) -> OutputError:
    return OutputError(
        f"The output folder cannot be written: {error}.",
        "Free some space or check its permissions, then run again. Finished work is kept.",
    )


def output_name(name: str) -> str:
    """The input's name, with any part shortened that would leave no room for a suffix."""
    return "/".join(
        part
        if len(part.encode()) <= MAX_NAME_BYTES
        else f"{part.encode()[:200].decode(errors='ignore')}~{tag_of(part)}"
        for part in name.split("/")
    )


def pdf_name(name: str) -> str:
    """a.pdf -> a.pdf and a.tif -> a.tif.pdf. So that a.tif.pdf stays apart from a.tif, it gives a.tif.pdf.pdf."""
    path = PurePosixPath(output_name(name))
    is_plain_pdf = path.suffix.lower() == ".pdf" and PurePosixPath(path.stem).suffix.lower() not in SUFFIXES
    return str(path) if is_plain_pdf else f"{path}.pdf"


def tag_of(text: str) -> str:
    """A short name that is safe in any path or address."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def page_tag(name: str, number: int) -> str:
    return f"{tag_of(name)}-{number}"
