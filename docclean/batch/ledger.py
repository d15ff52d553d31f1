"""The ledger of finished work: one SQLite file in the output folder, written by one process."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple

from docclean.errors import DamagedLedger, OutputError
from docclean.pipeline.record import Facts, PageRecord, Texts

# Each step takes a ledger from one format to the next, starting from an empty file.
MIGRATIONS = (
    """
CREATE TABLE runs (run INTEGER PRIMARY KEY, started TEXT DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE documents (
    name TEXT PRIMARY KEY, origin BLOB, signature TEXT, settings TEXT, run INTEGER, state TEXT,
    digest TEXT, pages INTEGER, cause TEXT, remedy TEXT, reported INTEGER, note TEXT
);
CREATE TABLE pages (
    name TEXT, number INTEGER, run INTEGER, facts TEXT, truth TEXT, scores TEXT, concern REAL,
    PRIMARY KEY (name, number)
);
CREATE INDEX worst_first ON pages (concern DESC);
CREATE TABLE texts (
    name TEXT, number INTEGER, raw TEXT, cleaned TEXT, delivered TEXT, layout BLOB,
    PRIMARY KEY (name, number)
);
""",
    """
CREATE TABLE alarms (name TEXT, cause TEXT, size TEXT, PRIMARY KEY (name, cause));
UPDATE documents
    SET state = 'partial', cause = 'A reading of some pages timed out.',
        remedy = 'Run with --redo failed.', reported = 1
    WHERE state = 'done' AND name IN (SELECT name FROM pages WHERE json_array_length(facts, '$.flags'));
INSERT INTO alarms
    SELECT name, cause, substr(signature, 1, instr(signature || ' ', ' ') - 1) FROM documents WHERE reported;
ALTER TABLE documents DROP COLUMN reported;
""",
)
FORMAT_VERSION = len(MIGRATIONS)


@dataclass(frozen=True)
class Entry:
    """One document."""

    name: str
    origin: bytes
    """Its absolute path."""
    signature: str
    settings: str
    run: int
    state: Literal["started", "done", "partial", "failed", "faulted"]
    """A failed document waits until it changes, as does a partial one, of which only some pages failed.

    A faulted one is tried again on each run.
    """
    digest: str = ""
    pages: int = 0
    cause: str = ""
    remedy: str = ""
    note: str = ""

    @property
    def has_outputs(self) -> bool:
        return self.state in ("done", "partial")


class Alarm(NamedTuple):
    """A failure. It is news only once."""

    name: str
    cause: str
    size: str
    """Of the file, which a nightly copy or a change of permissions leaves as it is."""


def damaged(path: Path, sign: object) -> DamagedLedger:
    return DamagedLedger(f"The ledger {path} is damaged ({sign}).", "Delete it, and the next run redoes everything.")


class Ledger:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        [(version,)] = self.db.execute("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise OutputError(f"The ledger {path} was written by a newer docclean.", "Upgrade docclean.")
        if self.db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise damaged(path, "it fails SQLite's check")
        self.db.execute("PRAGMA secure_delete = ON")
        for number, step in enumerate(MIGRATIONS[version:], version + 1):
            self.db.executescript(f"BEGIN; {step} PRAGMA user_version = {number}; COMMIT;")

    def close(self) -> None:
        self.db.close()

    def commit(self) -> None:
        """Nothing lasts until this is called."""
        self.db.commit()

    def new_run(self) -> int:
        return self.db.execute("INSERT INTO runs DEFAULT VALUES").lastrowid or 0

    def entries(self) -> dict[str, Entry]:
        return {row[0]: Entry(*row) for row in self.db.execute("SELECT * FROM documents")}

    def put(self, entry: Entry) -> None:
        self.db.execute(f"REPLACE INTO documents VALUES ({','.join('?' * len(fields(Entry)))})", astuple(entry))

    def alarms(self) -> set[Alarm]:
        """Those that earlier runs raised."""
        return set(map(Alarm._make, self.db.execute("SELECT * FROM alarms")))

    def add_alarms(self, alarms: Iterable[Alarm]) -> None:
        self.db.executemany("REPLACE INTO alarms VALUES (?,?,?)", alarms)

    def forget_alarms(self, name: str) -> None:
        self.db.execute("DELETE FROM alarms WHERE name = ?", [name])

    def forget(self, name: str) -> None:
        self.forget_alarms(name)
        self.db.execute("DELETE FROM documents WHERE name = ?", [name])

    def compact(self) -> None:
        """So that no trace of forgotten text is left in the file."""
        self.db.commit()
        self.db.execute("VACUUM")

    def forget_pages(self, name: str) -> None:
        self.db.execute("DELETE FROM pages WHERE name = ?", [name])
        self.db.execute("DELETE FROM texts WHERE name = ?", [name])

    def add_page(self, name: str, run: int, page: PageRecord) -> None:
        facts = json.dumps(asdict(page.facts))
        self.db.execute(
            "REPLACE INTO pages (name, number, run, facts) VALUES (?,?,?,?)", [name, page.number, run, facts]
        )
        self.db.execute(
            "REPLACE INTO texts VALUES (?,?,?,?,?,?)", [name, page.number, *astuple(page.texts), page.layout]
        )

    def page_numbers(self, name: str) -> set[int]:
        return {number for (number,) in self.db.execute("SELECT number FROM pages WHERE name = ?", [name])}

    def flagged_pages(self, name: str) -> dict[int, Facts]:
        query = "SELECT number, facts FROM pages WHERE name = ? AND json_array_length(facts, '$.flags') ORDER BY number"
        return {number: Facts(**json.loads(facts)) for number, facts in self.db.execute(query, [name])}

    def contents(self, name: str) -> list[tuple[Texts, bytes]]:
        """Each page's texts and packed layout."""
        rows = self.db.execute(
            "SELECT raw, cleaned, delivered, layout FROM texts WHERE name = ? ORDER BY number", [name]
        )
        return [(Texts(*row[:3]), row[3]) for row in rows]

    def texts(self, name: str, number: int) -> Texts:
        query = "SELECT raw, cleaned, delivered FROM texts WHERE name = ? AND number = ?"
        return Texts(*self.db.execute(query, [name, number]).fetchone())

    def layout(self, name: str, number: int) -> bytes:
        query = "SELECT layout FROM texts WHERE name = ? AND number = ?"
        return bytes(self.db.execute(query, [name, number]).fetchone()[0])

    def unscored(self, name: str, truth: str) -> list[tuple[int, dict[str, Any]]]:
        """The number and facts of each page not yet scored against the truth with this signature."""
        rows = self.db.execute("SELECT number, facts FROM pages WHERE name = ? AND truth IS NOT ?", [name, truth])
        return [(number, json.loads(facts)) for number, facts in rows]

    def put_scores(self, name: str, number: int, truth: str, scores: dict[str, Any], concern: float) -> None:
        query = "UPDATE pages SET truth = ?, scores = ?, concern = ? WHERE name = ? AND number = ?"
        self.db.execute(query, [truth, json.dumps(scores), concern, name, number])

    def worst_first(self) -> Iterator[tuple[str, int, Facts]]:
        for name, number, facts in self.db.execute(
            "SELECT name, number, facts FROM pages ORDER BY concern DESC, name, number"
        ):
            yield name, number, Facts(**json.loads(facts))

    def scored_pages(self) -> Iterator[dict[str, Any]]:
        """Facts and scores as one flat row for each page."""
        query = "SELECT name, number, run, concern, facts, scores FROM pages WHERE scores IS NOT NULL"
        for name, number, run, concern, facts, scores in self.db.execute(query):
            yield (
                {"file": name, "page": number, "run": run, "concern": concern} | json.loads(facts) | json.loads(scores)
            )
