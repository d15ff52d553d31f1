"""Knowing the files that docclean wrote from all others, which it never overwrites or removes.

For each, the output folder keeps a small record of its last contents. Records are files, so that any worker on any
machine can write one, and they outlive the ledger.
"""

import hashlib
from pathlib import Path

from docclean.files import digest_of, write_text

STATE_FOLDER = ".docclean"
RECORDS = f"{STATE_FOLDER}/written"


def _record_of(root: Path, path: Path) -> Path:
    return root / RECORDS / hashlib.sha256(bytes(path.relative_to(root))).hexdigest()[:24]


def is_recorded(root: Path, path: Path) -> bool:
    return _record_of(root, path).exists()


def is_ours(root: Path, path: Path) -> bool:
    """Not if someone has changed it since: their corrections would be lost."""
    return is_recorded(root, path) and path.is_file() and digest_of(path) in _record_of(root, path).read_text()


def record(root: Path, path: Path, *versions: Path) -> None:
    """Call this before the new version takes the old one's place, so that a kill leaves a known file either way."""
    write_text(_record_of(root, path), " ".join(digest_of(version) for version in versions if version.is_file()))


def forget(root: Path, path: Path) -> None:
    _record_of(root, path).unlink(missing_ok=True)
