"""Who may read an input, so that nobody else may read what is made from it."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Readers:
    """Besides the owner."""

    everyone: bool = True
    group: int | None = None

    @classmethod
    def of(cls, path: Path, output: Path) -> Readers:
        """Folders above the file keep people out too, but those above `output` as well guard both alike."""
        path, shared = path.resolve(), output.resolve()
        readers = cls._allowed(path, stat.S_IRGRP, stat.S_IROTH)
        for folder in path.parents:
            if not shared.is_relative_to(folder):
                readers &= cls._allowed(folder, stat.S_IXGRP, stat.S_IXOTH)
        return readers

    @classmethod
    def _allowed(cls, path: Path, group: int, others: int) -> Readers:
        status = path.stat()
        return cls(bool(status.st_mode & others), status.st_gid if status.st_mode & group else None)

    def __and__(self, other: Readers) -> Readers:
        if self.everyone or other.everyone:
            return other if self.everyone else self
        return Readers(False, self.group if self.group == other.group else None)

    def restrict(self, path: Path) -> None:
        """Take from a file or folder what would let anyone else in. Nothing is ever granted."""
        if self.everyone:
            return
        status = path.stat()
        if self.group not in (None, status.st_gid):
            with suppress(PermissionError):
                os.chown(path, -1, self.group)
        barred = stat.S_IRWXO | (0 if path.stat().st_gid == self.group else stat.S_IRWXG)
        if status.st_mode & barred:
            path.chmod(stat.S_IMODE(status.st_mode) & ~barred)
