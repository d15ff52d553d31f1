"""Where each result goes in the output folder, and the lock that keeps a second run out of it."""

import errno
import hashlib
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from docclean.batch.find import STATE_FOLDER, require_input
from docclean.errors import OutputError, SetupError
from docclean.formats.suffixes import SUFFIXES

MAX_NAME_BYTES = 245  # file systems allow 255, and outputs add a suffix
OUR_FOLDERS = ("pdf", "text", "text-raw", "hocr", "pages", "report", STATE_FOLDER)
WHOLE_FOLDER_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)


@dataclass(frozen=True)
class Output:
    root: Path

    def pdf(self, name: str) -> Path:
        return self.root / "pdf" / pdf_name(name)

    def text(self, name: str) -> Path:
        return self.root / "text" / f"{output_name(name)}.txt"

    def raw_text(self, name: str) -> Path:
        return self.root / "text-raw" / f"{output_name(name)}.txt"

    def hocr(self, name: str) -> Path:
        return self.root / "hocr" / f"{output_name(name)}.hocr"

    def page(self, name: str, number: int) -> Path:
        """`number` counts from 1, here and below."""
        return self.root / "pages" / output_name(name) / f"{number:04}.png"

    def drop_pages_after(self, name: str, count: int) -> None:
        """A file that has lost pages must not keep those of its longer self."""
        for path in self.page(name, 1).parent.glob("*.png"):
            if path.stem.isdecimal() and int(path.stem) > count:
                path.unlink()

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

    @contextmanager
    def claimed(self, source: Path) -> Iterator[None]:
        """Hold the folder for one run over `source`. The system frees the lock however the run ends."""
        require_input(source)
        inside, root = source.resolve(), self.root.resolve()
        if inside == root or any(inside.is_relative_to(root / folder) for folder in OUR_FOLDERS):
            raise SetupError(f"Writing to {self.root} could overwrite the input.", "Choose another output folder.")
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            with FileLock(self.state / "lock", blocking=False):
                shutil.rmtree(self.scratch, ignore_errors=True)
                self.scratch.mkdir(exist_ok=True)
                yield
        except Timeout as error:
            raise OutputError(f"Another run is using {self.root}.", "Wait for it, or choose another folder.") from error
        except (OSError, sqlite3.OperationalError) as error:
            raise cannot_write(error) from error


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
