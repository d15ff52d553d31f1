"""Holding an output folder for one run, and naming what keeps a run from using it."""

import errno
import fcntl
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from docclean.access import Readers
from docclean.batch import ownership
from docclean.batch.find import Listing, find, require_input
from docclean.batch.ledger import Ledger, damaged
from docclean.batch.output import OUR_FOLDERS, Output, cannot_write
from docclean.errors import NoLocks, OutputError, SetupError

NO_LOCKS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP


@contextmanager
def claimed(source: Path, output: Output) -> Iterator[Listing]:
    """Yields what `source` holds. The system frees the lock however the run ends."""
    require_input(source)
    inside, root = source.resolve(), output.root.resolve()
    if inside == root or any(inside.is_relative_to(root / folder) for folder in OUR_FOLDERS):
        raise SetupError(f"Writing to {output.root} could overwrite the input.", "Choose another output folder.")
    try:
        is_new = not output.state.exists()
        output.state.mkdir(parents=True, exist_ok=True)
        with (output.state / "lock").open("a") as lock:
            _lock(lock, output)
            for folder in (output.root / name for name in OUR_FOLDERS):
                if folder.exists() and not os.access(folder, os.W_OK | os.X_OK):
                    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(folder))
            shutil.rmtree(output.scratch, ignore_errors=True)
            output.scratch.mkdir(exist_ok=True)
            if not (ready := output.root / ownership.RECORDS / "complete").exists():
                ready.parent.mkdir(exist_ok=True)
                for path in () if is_new else _unrecorded_outputs(output):
                    ownership.record(output.root, path, path)
                ready.touch()
            listing = find(source)
            _common_readers(listing, output).restrict(output.state)
            yield listing
    except (OSError, sqlite3.OperationalError) as error:
        raise cannot_write(error) from error
    except sqlite3.DatabaseError as error:
        raise damaged(output.ledger, error) from error


@contextmanager
def claimed_with_ledger(source: Path, output: Output) -> Iterator[tuple[Listing, Ledger]]:
    """The ledger and the report hold the text of every input, so they are as private as the most private one."""
    with claimed(source, output) as listing:
        if not ownership.is_recorded(output.root, output.report):
            if any(output.report.glob("*")) or output.report.is_file():
                raise OutputError(
                    f"{output.report} holds files that docclean did not write.", "Choose another output folder."
                )
            ownership.record(output.root, output.report)
        output.report.mkdir(exist_ok=True)
        readers = Readers.of(output.state, output.root)
        with closing(Ledger(output.ledger)) as ledger:
            if not listing.sources and any(entry.has_outputs for entry in ledger.entries().values()):
                raise SetupError(
                    f"{source} holds no scans, but {output.root} has results from earlier runs.",
                    "If it is a share, check that it is mounted. The results and the report are as they were.",
                )
            for path in (output.ledger, output.report):
                readers.restrict(path)
            yield listing, ledger
        for path in output.report.rglob("*"):
            readers.restrict(path)


def _lock(file: IO[str], output: Output) -> None:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise OutputError(f"Another run is using {output.root}.", "Wait for it, or choose another folder.") from error
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        raise NoLocks(
            f"{output.root} is on a file system without locks, where two runs could spoil each other's work.",
            "Mount it with locking, or choose a local output folder.",
        ) from error


def _common_readers(listing: Listing, output: Output) -> Readers:
    readers = Readers()
    for source in listing.sources:
        with suppress(OSError):  # reading it will name the cause
            readers &= Readers.of(source.path, output.root)
    return readers


def _unrecorded_outputs(output: Output) -> Iterator[Path]:
    """What a release that kept no records wrote here."""
    yield from (output.root / "pages").rglob("[0-9]" * 4 + "*.png")
    if output.ledger.exists():
        yield output.report
        with closing(Ledger(output.ledger)) as ledger:
            yield from (path for name in ledger.entries() for path in output.files(name) if path.exists())
    if (output.state / "readings").exists():
        patterns = "index.html pages.csv table[23].* truth.* gates.* figure[234]*.png".split()
        yield from (path for pattern in patterns for path in output.root.glob(pattern))
