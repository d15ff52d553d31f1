"""One run over a folder: plan, hand out shards, record what comes back, and write each document when it is whole."""

import contextvars
import itertools
import os
import shutil
import signal
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from docclean.batch import plan, workers
from docclean.batch.find import Listing, Source
from docclean.batch.ledger import Alarm, Entry, Ledger
from docclean.batch.leftovers import leftovers, prune
from docclean.batch.shards import Job, PendingPage, Shard, cut_shards
from docclean.child import ChildDied
from docclean.errors import (
    LESS_MEMORY,
    BadDocument,
    DoccleanError,
    StillChanging,
    TransientError,
    UnreadableFile,
)
from docclean.formats.layout import PageLayout
from docclean.imaging.previews import VIEWS
from docclean.pipeline.record import Facts, PageRecord, Texts

ShardResult = list[PageRecord | DoccleanError]
ATTEMPTS = 2
HUNG_AFTER_SECONDS = 3600
MAX_WRITERS = 2
PAGES_IN_DETAIL = 400  # the worst, which the report shows with their pictures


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
    on_page: Callable[[str, PageRecord], None] = lambda name, page: None
    on_document: Callable[[Entry], None] = lambda entry: None
    """Called when a document is done, or has failed."""
    on_progress: Callable[[int, int], None] = lambda done, total: None
    waiting: set[str] = field(default_factory=set, init=False)
    """Files left for the next run."""
    clashes: dict[str, DoccleanError] = field(default_factory=dict, init=False)
    """Files that were refused because their outputs belong to another file."""
    leftovers: dict[str, str] = field(default_factory=dict, init=False)
    """Files with outputs that no longer stand for them, and why."""

    def __post_init__(self) -> None:
        self.number = self.ledger.new_run()
        self.entries = self.ledger.entries()
        self._identity = self.job.settings.identity()
        self._missing: dict[str, set[int]] = {}
        self._attempts: Counter[tuple[str, int]] = Counter()
        self._shards: deque[Shard] = deque()
        self._whole: deque[Source] = deque()
        self._written: list[str] = []  # whose pictures can go once the ledger says so
        self._read_some: set[str] = set()
        self._done = self._total = 0

    def complete(self) -> None:
        pending = self._unsettled()
        self.waiting = plan.still_changing(list(pending))
        pending = {source: valid for source, valid in pending.items() if source.name not in self.waiting}
        with workers.threads(self.slots) as pool:
            if pending:  # where processes are few, their threads keep Tesseract fed
                processes = workers.processes_for(self.job.settings.for_this_machine(), self.slots)
                self.job, self.slots = replace(self.job, threads=-(-self.slots // processes)), processes
            pages = [page for source, valid in pending.items() for page in self._open(source, valid)]
            self.ledger.commit()
            self._total = len(pages)
            self._shards.extend(cut_shards(pages, self.slots, self.job.threads))
            self._work(pool)
            self._redraw_previews(pool)
        self.leftovers = dict(leftovers(self.entries.values(), self.listing, self.job.output))
        if self.job.settings.prune:
            prune(self.leftovers, self.ledger, self.job.output)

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
        sources = (
            source
            for source in self.listing.sources
            if source.name not in self.waiting and source.name not in self.clashes
        )
        return {source.name: source for source in sources if self.entries[source.name].has_outputs}

    def _redraw_previews(self, pool: ThreadPoolExecutor) -> None:
        """They may have been deleted, or their page may have become one of the worst only now."""

        def redraw(name: str, number: int) -> None:
            with suppress(BadDocument, TransientError, ChildDied):  # the report can do without
                workers.call("docclean.batch.work:redraw_previews", self.job, PendingPage(finished[name], number))

        finished = self.finished()
        worst = itertools.islice((page for page in self.ledger.worst_first() if page[0] in finished), PAGES_IN_DETAIL)
        cleaned = (page for page in worst if "clean" in page[2].seconds)
        missing = [
            page for page in cleaned if not all(self.job.output.preview(*page[:2], view).exists() for view in VIEWS)
        ]
        list(pool.map(lambda page: redraw(*page[:2]), missing))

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
            plan.keep_private(source, self.job)
            if not entry or not plan.is_settled(entry, self.job, self.ledger):
                pending[source] = entry
        for name, cause in self.listing.unreadable.items():
            known = self.entries.get(name)
            self._fail(self._fresh_entry(name, known.origin if known else b"", "0"), UnreadableFile.because(cause))
        return pending

    def _fresh_entry(self, name: str, origin: bytes, signature: str) -> Entry:
        return Entry(name, origin, signature, self._identity, self.number, "started")

    def _open(self, source: Source, known: Entry | None) -> list[PendingPage]:
        entry = self._fresh_entry(source.name, os.fsencode(source.path), source.signature)
        if not plan.can_go_on(known, self.job, self.ledger):
            self.ledger.forget_pages(source.name)
            shutil.rmtree(self.job.output.work(source.name), ignore_errors=True)
        while True:
            try:
                for path in plan.wanted_files(source.name, self.job):
                    self.job.output.check_free(path)
                count, digest = workers.call("docclean.batch.work:survey", source, timeout=HUNG_AFTER_SECONDS)
                break
            except (BadDocument, TransientError, ChildDied) as error:
                if not self._may_retry(source.name, 0, error):
                    self._fail(entry, error)
                    return []
        self._put(replace(entry, pages=count, digest=digest))
        read = self.ledger.page_numbers(source.name) - self.ledger.flagged_pages(source.name).keys()
        missing = self._missing[source.name] = set(range(1, count + 1)) - read
        self._read_some.update([source.name] if read else [])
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
                self._read_some.add(name)
                self._add_page(name, result)
            elif self._may_retry(name, page.number, result):
                self._shards.append([page])
            elif isinstance(result, UnreadableFile | StillChanging) or self._has_no_readable_page(name):
                self._fail(self.entries[name], result)
            else:
                self._add_page(name, _failed_page(page.number, _explained(result)))
        for source in dict.fromkeys(page.source for page in shard):
            if source.name in self._missing:
                self.on_pages(source, self.entries[source.name])
                if not self._missing[source.name]:
                    self._whole.append(source)

    def _has_no_readable_page(self, name: str) -> bool:
        """Asked when one has just failed."""
        return name not in self._read_some and len(self._missing[name]) == 1

    def _add_page(self, name: str, page: PageRecord) -> None:
        self.ledger.add_page(name, self.number, page)
        self._missing[name].remove(page.number)
        self._done += 1
        self.on_page(name, page)

    def _document_written(self, source: Source, future: Future[str]) -> None:
        entry = self.entries[source.name]
        try:
            entry = replace(entry, state="done", note=future.result())
            if flagged := self.ledger.flagged_pages(source.name):
                entry = _partial(entry, flagged)
            else:
                self.ledger.forget_alarms(source.name)
            self._put(entry)
            self._written.append(source.name)
            self.on_document(entry)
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
        error = _explained(error)
        state: Literal["failed", "faulted"] = "failed" if isinstance(error, BadDocument) else "faulted"
        self._put(replace(entry, state=state, cause=error.cause, remedy=error.remedy))
        self.on_document(self.entries[entry.name])

    def _put(self, entry: Entry) -> None:
        self.entries[entry.name] = entry
        self.ledger.put(entry)


def _explained(error: DoccleanError | ChildDied) -> DoccleanError:
    if isinstance(error, DoccleanError):
        return error
    if f"-{signal.SIGKILL}" in str(error):
        return BadDocument("The system killed its worker twice, most likely for lack of memory.", LESS_MEMORY)
    return BadDocument(f"It stopped its worker twice ({error}).", "Run with --redo failed to try again.")


def _failed_page(number: int, error: DoccleanError) -> PageRecord:
    """It is kept as it is, with no text."""
    facts = Facts("failed", flags=[error.cause], remedy=error.remedy)
    return PageRecord(number, facts, Texts("", "", ""), PageLayout.unread().pack())


def _partial(entry: Entry, flagged: dict[int, Facts]) -> Entry:
    numbers, first = list(map(str, flagged)), next(iter(flagged.values()))
    pages = ", ".join(numbers[:10]) + (f" and {len(numbers) - 10} more" if len(numbers) > 10 else "")
    cause = f"Page{'s' * (len(numbers) > 1)} {pages} of {entry.pages}: {' '.join(first.flags)}"
    return replace(entry, state="partial", cause=cause, remedy=first.remedy)
