"""The state of one run over a folder. `plan` and `execute` change it, and the report is built from it."""

from dataclasses import dataclass, field, replace

from docclean.batch.find import Listing, Source
from docclean.batch.ledger import Alarm, Entry, Ledger
from docclean.batch.shards import Job
from docclean.errors import BadDocument, DoccleanError, StillChanging


@dataclass
class Run:
    job: Job
    ledger: Ledger
    listing: Listing
    waiting: set[str] = field(default_factory=set, init=False)
    """Files left for the next run."""
    clashes: dict[str, DoccleanError] = field(default_factory=dict, init=False)
    """Files that were refused because their outputs belong to another file."""
    leftovers: dict[str, str] = field(default_factory=dict, init=False)
    """Files with outputs that no longer stand for them, and why."""

    def __post_init__(self) -> None:
        self.number, self.entries = self.ledger.new_run(), self.ledger.entries()
        self.identity = self.job.settings.identity()

    def new_entry(self, name: str, origin: bytes, signature: str) -> Entry:
        return Entry(name, origin, signature, self.identity, self.number, "started")

    def put(self, entry: Entry) -> None:
        self.entries[entry.name] = entry
        self.ledger.put(entry)

    def fail(self, entry: Entry, error: DoccleanError) -> None:
        if isinstance(error, StillChanging):
            self.waiting.add(entry.name)
            self.put(replace(entry, digest=""))
        else:
            entry = replace(entry, cause=error.cause, remedy=error.remedy)
            self.put(replace(entry, state="failed" if isinstance(error, BadDocument) else "faulted"))

    def failures(self) -> dict[Alarm, str]:
        """Of the files in this run's input, each with its remedy."""
        sizes = {source.name: str(source.size) for source in self.listing.sources}
        names = (sizes.keys() | self.listing.unreadable.keys()) - self.waiting - self.clashes.keys()
        entries = (
            entry for name, entry in self.entries.items() if name in names and entry.state not in ("started", "done")
        )
        failed = {entry.name: entry for entry in entries} | self.clashes
        return {Alarm(name, fault.cause, sizes.get(name, "0")): fault.remedy for name, fault in failed.items()}

    def finished(self) -> dict[str, Source]:
        """The files of this run's input whose outputs stand."""
        set_aside = self.waiting | self.clashes.keys()
        sources = (source for source in self.listing.sources if source.name not in set_aside)
        return {source.name: source for source in sources if self.entries[source.name].has_outputs}
