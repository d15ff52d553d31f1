"""The ledger of finished work: one SQLite file in the output folder, written by one process."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from docclean.errors import OutputError
from docclean.pipeline.record import PageRecord, Texts

FORMAT_VERSION = 1
SCHEMA = f"""
BEGIN;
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
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Entry:
    """One document."""

    name: str
    origin: bytes
    """Its absolute path."""
    signature: str
    settings: str
    run: int
    state: Literal["started", "done", "failed", "faulted"]
    """A failed document waits until it changes. A faulted one is tried again on each run."""
    digest: str = ""
    pages: int = 0
    cause: str = ""
    remedy: str = ""
    reported: bool = False
    """Whether a run has ended in failure for this cause."""
    note: str = ""


class Ledger:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        try:
            version = self.db.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise OutputError(
                f"The ledger {path} is damaged.", "Delete it, and the next run redoes everything."
            ) from error
        if version > FORMAT_VERSION:
            raise OutputError(f"The ledger {path} was written by a newer docclean.", "Upgrade docclean.")
        if not version:
            self.db.executescript(SCHEMA)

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

    def mark_reported(self) -> None:
        self.db.execute("UPDATE documents SET reported = 1 WHERE state IN ('failed', 'faulted')")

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

    def contents(self, name: str) -> list[tuple[Texts, bytes]]:
        """Each page's texts and packed layout."""
        rows = self.db.execute(
            "SELECT raw, cleaned, delivered, layout FROM texts WHERE name = ? ORDER BY number", [name]
        )
        return [(Texts(*row[:3]), row[3]) for row in rows]

    def texts(self, name: str, number: int) -> Texts:
        query = "SELECT raw, cleaned, delivered FROM texts WHERE name = ? AND number = ?"
        return Texts(*self.db.execute(query, [name, number]).fetchone())

    def unscored(self, name: str, truth: str) -> list[tuple[int, dict[str, Any]]]:
        """The number and facts of each page not yet scored against the truth with this signature."""
        rows = self.db.execute("SELECT number, facts FROM pages WHERE name = ? AND truth IS NOT ?", [name, truth])
        return [(number, json.loads(facts)) for number, facts in rows]

    def put_scores(self, name: str, number: int, truth: str, scores: dict[str, Any], concern: float) -> None:
        query = "UPDATE pages SET truth = ?, scores = ?, concern = ? WHERE name = ? AND number = ?"
        self.db.execute(query, [truth, json.dumps(scores), concern, name, number])

    def worst(self, count: int) -> list[tuple[str, int]]:
        return self.db.execute("SELECT name, number FROM pages ORDER BY concern DESC LIMIT ?", [count]).fetchall()

    def scored_pages(self) -> Iterator[dict[str, Any]]:
        """Facts and scores as one flat row for each page."""
        query = "SELECT name, number, run, concern, facts, scores FROM pages WHERE scores IS NOT NULL"
        for name, number, run, concern, facts, scores in self.db.execute(query):
            yield (
                {"file": name, "page": number, "run": run, "concern": concern} | json.loads(facts) | json.loads(scores)
            )
