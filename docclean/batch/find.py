"""Finding the documents in a folder."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from docclean.batch.ownership import RECORDS, STATE_FOLDER, is_recorded
from docclean.errors import SetupError
from docclean.files import signature_of
from docclean.formats.suffixes import SUFFIXES

TRUTH_SUFFIX, LINES_SUFFIX = ".gt.txt", ".lines.tsv"
CLUTTER = {"thumbs.db", "desktop.ini", "@eadir", "__macosx", "#recycle", "$recycle.bin", "system volume information"}
LOOSE_FILES = "(loose files)"


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    """The path below the input folder, with forward slashes."""
    signature: str
    """Changes whenever the file does."""
    truth: Path | None = None

    @property
    def size(self) -> int:
        return int(self.signature.split()[0])


@dataclass
class Listing:
    sources: list[Source] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files that are no scans."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Files and folders that could not be looked at, with the cause."""


def dataset_of(name: str) -> str:
    return name.split("/")[0] if "/" in name else LOOSE_FILES


def require_input(root: Path) -> None:
    if not root.exists():
        raise SetupError(f"There is no folder {root}.", "Check the path.")
    if not root.is_dir() and (root.suffix.lower() not in SUFFIXES or not root.is_file()):
        raise SetupError(f"{root} is not a PDF or an image.", "Give one of those, or a folder of them.")


def find(root: Path) -> Listing:
    """`root` is a folder or one file. What docclean wrote is left out, whichever run wrote it."""
    require_input(root)
    listing, folder = Listing(), root if root.is_dir() else root.parent
    for entries, prefix in _walk(folder, "", set(), None, listing):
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
                listing.sources.append(Source(Path(entry), name, signature_of(entry.stat()), truth))
            except OSError as error:
                listing.unreadable[name] = str(error.strerror)
        if folder != root:
            break
    return listing


def _walk(
    folder: Path, prefix: str, barred: set[Path], output: Path | None, listing: Listing
) -> Iterator[tuple[list[os.DirEntry], str]]:
    """The files of each folder. `barred` holds the folders above, so a link back up is not followed.

    `output` is the output folder that this one lies in, if any.
    """
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        if not prefix:
            raise SetupError(f"{folder} cannot be read: {error.strerror}.", "Check its permissions.") from error
        listing.unreadable[prefix] = str(error.strerror)
        return
    if prefix and any(entry.name == STATE_FOLDER for entry in entries):
        if not (folder / RECORDS).exists():
            return  # until its next run, nothing tells its outputs from scans
        output = folder
    entries = [entry for entry in entries if not (output and is_recorded(output, Path(entry)))]
    entries = [
        entry for entry in entries if not entry.name.startswith((".", "~$")) and entry.name.lower() not in CLUTTER
    ]
    # Unlike DirEntry.is_dir, these do not raise on a link to itself.
    folders = [entry for entry in entries if os.path.isdir(entry)]  # noqa: PTH112
    loops = [entry for entry in entries if entry.is_symlink() and os.path.islink(os.path.realpath(entry))]  # noqa: PTH114
    left_out = {entry.name for entry in folders + loops}
    yield [entry for entry in entries if entry.name not in left_out], prefix
    barred = barred | {folder.resolve()}
    for entry in folders:
        target = Path(entry).resolve()
        if not any(above.is_relative_to(target) for above in barred):
            yield from _walk(Path(entry), f"{prefix}{_printable(entry.name)}/", barred, output, listing)


def _printable(name: str) -> str:
    return os.fsencode(name).decode("utf-8", "backslashreplace")
