"""One run over a folder: plan, hand out shards, record what comes back, and write each document when it is whole."""

import contextvars
import os
import shutil
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from docclean.batch import plan, workers
from docclean.batch.find import Listing, Source
from docclean.batch.ledger import Entry, Ledger
from docclean.batch.shards import Job, PendingPage, Shard, cut_shards
from docclean.child import ChildDied
from docclean.errors import BadDocument, DoccleanError, SetupError, StillChanging, TransientError
from docclean.pipeline.record import PageRecord

ShardResult = list[PageRecord | DoccleanError]
ATTEMPTS = 2
GPU_PROCESSES = 2  # each holds a copy of the model and its activations; their threads keep Tesseract fed
HUNG_AFTER_SECONDS = 3600
MAX_WRITERS = 2


def read_shard(job: Job, shard: Shard) -> ShardResult:
    timeout = (HUNG_AFTER_SECONDS + 10 * job.settings.ocr_timeout) * len(shard)
    return list(workers.call("docclean.batch.work:read_shard", job, shard, timeout=timeout))


@dataclass
class Run:
    """`execute` reads one shard, here or on another machine, and is called from `slots` threads at once."""

    job: Job
    ledger: Ledger
    listing: Listing
    slots: int = 1
    execute: Callable[[Job, Shard], ShardResult] = read_shard
    on_pages: Callable[[Source, Entry], None] = lambda source, entry: None
    """Called when pages of a document have been added to the ledger."""
    on_progress: Callable[[int, int], None] = lambda done, total: None
    waiting: set[str] = field(default_factory=set, init=False)
    """Files left for the next run."""
    clashes: dict[str, DoccleanError] = field(default_factory=dict, init=False)
    """Files that were refused because their outputs belong to another file."""

    def __post_init__(self) -> None:
        self.number = self.ledger.new_run()
        self.entries = self.ledger.entries()
        self._identity = self.job.settings.identity()
        self._missing: dict[str, set[int]] = {}
        self._attempts: Counter[tuple[str, int]] = Counter()
        self._shards: deque[Shard] = deque()
        self._whole: deque[Source] = deque()
        self._written: list[str] = []  # whose pictures can go once the ledger says so
        self._done = self._total = 0

    def complete(self) -> None:
        pending = self._unsettled()
        self.waiting = plan.still_changing(list(pending))
        pending = {source: valid for source, valid in pending.items() if source.name not in self.waiting}
        with workers.threads(self.slots) as pool:
            if pending and self._prepare() == "cuda" and self.slots > GPU_PROCESSES:
                self.job, self.slots = replace(self.job, threads=-(-self.slots // GPU_PROCESSES)), GPU_PROCESSES
            pages = [page for source, valid in pending.items() for page in self._open(source, valid)]
            self.ledger.commit()
            self._total = len(pages)
            self._shards.extend(cut_shards(pages, self.slots, self.job.threads))
            self._work(pool)

    def _prepare(self) -> str:
        """The kind of device."""
        try:
            return str(workers.call("docclean.batch.work:prepare", self.job.settings.for_this_machine()))
        except ChildDied as error:
            raise SetupError(f"A worker died loading the model ({error}).", "Check the free memory.") from error

    def _unsettled(self) -> dict[Source, Entry | None]:
        """The files with work left, each with its entry if that is still valid."""
        pending = {}
        for source in self.listing.sources:
            known = self.entries.get(source.name)
            if owner := plan.other_owner(known, source):
                cause = f"Its outputs would overwrite those of {owner}."
                self.clashes[source.name] = BadDocument(cause, "Give each input folder its own output folder.")
                continue
            entry = plan.still_valid(known, source, self._identity)
            if entry and entry is not known:
                self._put(entry)
            if not entry or not plan.is_settled(entry, self.job):
                pending[source] = entry
        for name, cause in self.listing.unreadable.items():
            fault = TransientError(f"It could not be read: {cause}.", "Check that it is still there and readable.")
            self._fail(self._fresh_entry(name, b"", "0"), fault)
        return pending

    def _fresh_entry(self, name: str, origin: bytes, signature: str) -> Entry:
        """It remembers a reported failure of the same file, which would be no news."""
        entry, known = Entry(name, origin, signature, self._identity, self.number, "started"), self.entries.get(name)
        return (
            replace(entry, cause=known.cause, reported=known.reported)
            if known and known.signature == signature
            else entry
        )

    def _open(self, source: Source, known: Entry | None) -> list[PendingPage]:
        entry = self._fresh_entry(source.name, os.fsencode(source.path), source.signature)
        if not (known and known.state in ("started", "faulted")) or self.job.settings.redo == "all":
            self.ledger.forget_pages(source.name)
            shutil.rmtree(self.job.output.work(source.name), ignore_errors=True)
        while True:
            try:
                count, digest = workers.call("docclean.batch.work:survey", source, timeout=HUNG_AFTER_SECONDS)
                break
            except (BadDocument, TransientError, ChildDied) as error:
                if not self._may_retry(source.name, 0, error):
                    self._fail(entry, error)
                    return []
        self._put(replace(entry, pages=count, digest=digest))
        missing = self._missing[source.name] = set(range(1, count + 1)) - self.ledger.page_numbers(source.name)
        if not missing:
            self._whole.append(source)
        return [PendingPage(source, number) for number in sorted(missing)]

    def _work(self, pool: ThreadPoolExecutor) -> None:
        running: dict[Future, Shard | Source] = {}

        def start(subject: Shard | Source, call: Callable[[], Any]) -> None:
            running[pool.submit(contextvars.copy_context().run, call)] = subject

        while self._shards or self._whole or running:
            while len(running) < self.slots:
                if self._whole and sum(isinstance(task, Source) for task in running.values()) < MAX_WRITERS:
                    source = self._whole.popleft()
                    arguments = self.job, source, self.ledger.contents(source.name)
                    start(source, partial(workers.call, "docclean.batch.writing:write_document", *arguments))
                elif not self._shards:
                    break
                elif shard := [page for page in self._shards.popleft() if page.source.name in self._missing]:
                    start(shard, partial(self.execute, self.job, shard))
            self._commit()  # only now, so that no worker waits for the disk
            self.on_progress(self._done, self._total)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                subject = running.pop(future)
                if isinstance(subject, Source):
                    self._document_written(subject, future)
                else:
                    self._shard_read(subject, future)
        self._commit()
        self.on_progress(self._done, self._total)

    def _commit(self) -> None:
        self.ledger.commit()
        while self._written:
            shutil.rmtree(self.job.output.work(self._written.pop()), ignore_errors=True)

    def _shard_read(self, shard: Shard, future: Future[ShardResult]) -> None:
        results: list[PageRecord | DoccleanError | ChildDied]
        try:
            results = list(future.result())
        except ChildDied as death:
            if len(shard) > 1:  # one at a time, the page that kills shows itself
                self._shards.extendleft([page] for page in reversed(shard))
                return
            results = [death]
        for page, result in zip(shard, results):
            name = page.source.name
            if name not in self._missing:
                continue
            if isinstance(result, PageRecord):
                self.ledger.add_page(name, self.number, result)
                self._missing[name].remove(page.number)
                self._done += 1
            elif self._may_retry(name, page.number, result):
                self._shards.append([page])
            else:
                self._fail(self.entries[name], result)
        for source in dict.fromkeys(page.source for page in shard):
            if source.name in self._missing:
                self.on_pages(source, self.entries[source.name])
                if not self._missing[source.name]:
                    self._whole.append(source)

    def _document_written(self, source: Source, future: Future[str]) -> None:
        entry = self.entries[source.name]
        try:
            self._put(replace(entry, state="done", note=future.result(), cause="", reported=False))
            self._written.append(source.name)
        except (BadDocument, TransientError, ChildDied) as error:
            if self._may_retry(source.name, -1, error):
                self._whole.append(source)
            else:
                self._fail(entry, error)

    def _may_retry(self, name: str, step: int, error: Exception) -> bool:
        self._attempts[name, step] += 1
        return not isinstance(error, BadDocument | StillChanging) and self._attempts[name, step] < ATTEMPTS

    def _fail(self, entry: Entry, error: DoccleanError | ChildDied) -> None:
        self._total -= len(self._missing.pop(entry.name, ()))
        if isinstance(error, StillChanging):
            self.waiting.add(entry.name)
            self._put(replace(entry, digest=""))
            return
        if isinstance(error, ChildDied):
            cause = f"The file stopped its worker twice ({error}), and is set aside."
            error = BadDocument(cause, "If memory ran out, use fewer --workers. Then run with --redo failed.")
        entry = replace(
            entry, cause=error.cause, remedy=error.remedy, reported=entry.reported and entry.cause == error.cause
        )
        self._put(replace(entry, state="failed" if isinstance(error, BadDocument) else "faulted"))

    def _put(self, entry: Entry) -> None:
        self.entries[entry.name] = entry
        self.ledger.put(entry)
