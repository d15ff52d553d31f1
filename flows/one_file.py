"""What `docclean ocr` does around the reading: pipes, the password, and messages."""

import getpass
import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path

from docclean.batch.one_file import read_file
from docclean.errors import SOME_FILES_FAILED, NeedsPassword, OutputError, SetupError
from docclean.formats.pdfa import NOT_PDFA
from docclean.formats.suffixes import Format
from docclean.pipeline.document import PageResult, Scan, check_target
from docclean.pipeline.settings import ReadingSettings
from docclean.text_files import read_text
from flows.progress import progress_bar, say

PIPE = Path("-")


def password_from(file: Path | None) -> str:
    """Never from an argument, which any user could see."""
    try:
        return read_text(file).rstrip("\r\n") if file else os.environ.get("DOCCLEAN_PASSWORD", "")
    except OSError as error:
        raise SetupError(f"{file} cannot be read: {error.strerror}.", "Check the path.") from error


def ocr(
    file: Path,
    result: Path,
    settings: ReadingSettings,
    *,
    format: Format | None,
    pages: str | None,
    password: str,
    pdfa: bool,
    slots: int,
    verbose: bool,
) -> int:
    if file.is_dir():
        raise SetupError(f"{file} is a folder.", "Use `docclean run` for a folder.")
    if file != PIPE and not file.exists():
        raise SetupError(f"There is no file {file}.", "Check the path.")
    scan = _unlocked(Scan(file, password)) if file != PIPE and file.is_file() else None
    if result == PIPE:
        format = format or ("pdf" if pdfa else "txt")
    else:
        format = check_target(result, format, scan or Scan(file, password))
    if pdfa and format != "pdf":
        raise SetupError("--pdfa is for a PDF.", "Give a result that ends in .pdf.")
    with tempfile.TemporaryDirectory() as folder, progress_bar("pages") as show:
        done = itertools.count(1)

        def on_page(page: PageResult, total: int) -> None:
            show(next(done), total)
            if verbose:
                say(f"Page {page.number}: {page.facts.steps()}", sys.stderr)

        scan = scan or Scan(_spooled(file, Path(folder)), password)
        document = read_file(scan, pages, settings, slots, on_page)
        notes = document.save(written := Path(folder, "result") if result == PIPE else result, format, pdfa)
        if result == PIPE:
            _pour(written)
    for line in (*(f"Page {number}: {cause}" for number, cause in document.failures.items()), *notes):
        say(f"docclean: {line}", sys.stderr)
    return SOME_FILES_FAILED if document.failures or any(note.startswith(NOT_PDFA) for note in notes) else 0


def _spooled(pipe: Path, folder: Path) -> Path:
    """Decoders need to seek."""
    with (folder / "pipe").open("wb") as copy, sys.stdin.buffer if pipe == PIPE else pipe.open("rb") as stream:
        shutil.copyfileobj(stream, copy)
    return folder / "pipe"


def _unlocked(scan: Scan) -> Scan:
    """At a terminal, a password that was not given is asked for."""
    try:
        with scan.open():
            return scan
    except NeedsPassword:
        if scan.password or not sys.stdin.isatty():
            raise
        return Scan(scan.source, getpass.getpass("The PDF's password: "))


def _pour(written: Path) -> None:
    try:
        with written.open("rb") as file, open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            shutil.copyfileobj(file, stream)
    except BrokenPipeError:
        pass  # its reader has all that it wants
    except OSError as error:
        raise OutputError(f"The result cannot be written: {error.strerror}.") from error
