"""Finding the documents in a folder, and naming their outputs."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from docclean.errors import SetupError
from docclean.pages.formats import SUFFIXES

STATE_FOLDER = ".docclean"
TRUTH_SUFFIX, LINES_SUFFIX = ".gt.txt", ".lines.tsv"
CLUTTER = {"thumbs.db", "desktop.ini", "@eadir", "__macosx", "#recycle", "$recycle.bin", "system volume information"}
LOOSE_FILES = "(loose files)"
MAX_NAME_BYTES = 245  # file systems allow 255, and outputs add a suffix


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    """The path below the input folder, with forward slashes."""
    size: int
    modified_ns: int
    truth: Path | None = None


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files that are no scans."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Files and folders that could not be looked at, with the cause."""


def dataset_of(name: str) -> str:
    return name.split("/")[0] if "/" in name else LOOSE_FILES


def find(root: Path, output: Path | None = None) -> Listing:
    """`root` is a folder or one file. No output folder of ours is entered, this run's or another's."""
    if not root.exists():
        raise SetupError(f"There is no folder {root}.", "Check the path.")
    listing, folder = Listing(), root if root.is_dir() else root.parent
    for entries, prefix in _walk(folder, "", {output.resolve()} if output else set(), listing):
        truths = {entry.name.lower(): Path(entry) for entry in entries if entry.name.lower().endswith(TRUTH_SUFFIX)}
        for entry in entries:
            lower, name = entry.name.lower(), prefix + _printable(entry.name)
            stem, suffix = os.path.splitext(lower)  # noqa: PTH122
            if lower.endswith((TRUTH_SUFFIX, LINES_SUFFIX)) or (folder != root and entry.name != root.name):
                continue
            try:
                if suffix not in SUFFIXES or (entry.stat() and not entry.is_file()):
                    listing.skipped.append(name)
                    continue
                truth = truths.get(lower + TRUTH_SUFFIX) or truths.get(stem + TRUTH_SUFFIX)
                listing.sources.append(Source(Path(entry), name, entry.stat().st_size, entry.stat().st_mtime_ns, truth))
            except OSError as error:
                listing.unreadable[name] = str(error.strerror)
        if folder != root:
            break
    return listing


def _walk(folder: Path, prefix: str, barred: set[Path], listing: Listing) -> Iterator[tuple[list[os.DirEntry], str]]:
    """The files of each folder. `barred` holds the folders above, so a link back up is not followed."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        if not prefix:
            raise SetupError(f"{folder} cannot be read: {error.strerror}.", "Check its permissions.") from error
        listing.unreadable[prefix] = str(error.strerror)
        return
    if prefix and any(entry.name == STATE_FOLDER for entry in entries):
        return
    entries = [entry for entry in entries if not entry.name.startswith((".", "~$")) and entry.name.lower() not in CLUTTER]
    # Unlike DirEntry.is_dir, these do not raise on a link to itself.
    folders = [entry for entry in entries if os.path.isdir(entry)]  # noqa: PTH112
    loops = [entry for entry in entries if entry.is_symlink() and os.path.islink(os.path.realpath(entry))]  # noqa: PTH114
    left_out = {entry.name for entry in folders + loops}
    yield [entry for entry in entries if entry.name not in left_out], prefix
    barred = barred | {folder.resolve()}
    for entry in folders:
        target = Path(entry).resolve()
        if not any(above.is_relative_to(target) for above in barred if entry.is_symlink() or above == target):
            yield from _walk(Path(entry), f"{prefix}{_printable(entry.name)}/", barred, listing)


def _printable(name: str) -> str:
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def output_name(name: str) -> str:
    """The input's name, with any part shortened that would leave no room for a suffix."""
    return "/".join(
        part if len(part.encode()) <= MAX_NAME_BYTES else f"{part.encode()[:200].decode(errors='ignore')}~{_tag(part)}"
        for part in name.split("/")
    )


def pdf_name(name: str) -> str:
    """a.pdf -> a.pdf and a.tif -> a.tif.pdf. So that a.tif.pdf stays apart from a.tif, it gives a.tif.pdf.pdf."""
    path = PurePosixPath(output_name(name))
    is_plain_pdf = path.suffix.lower() == ".pdf" and PurePosixPath(path.stem).suffix.lower() not in SUFFIXES
    return str(path) if is_plain_pdf else f"{path}.pdf"


def _tag(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
