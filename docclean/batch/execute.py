"""Doing a run's pending work: hand out shards, record what comes back, and write each document when it is whole."""

import contextvars
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from docclean.batch import plan, work, workers
from docclean.batch.find import Source
from docclean.batch.ledger import Entry
from docclean.batch.retries import Failure, Retries, explained, failed_page, partly_failed
from docclean.batch.run import Run
from docclean.batch.shards import Job, PendingPage, Shard, ShardResult, cut_shards
from docclean.batch.writing import write_document
from docclean.child import ChildDied
from docclean.errors import BadDocument, StillChanging, TransientError, UnreadableFile
from docclean.pipeline.record import PageRecord

HUNG_AFTER_SECONDS = 3600
MAX_WRITERS = 2  # each holds a whole document

type ShardReader = Callable[[Job, Shard], ShardResult]
"""Reads here or on another machine, and is called from several threads at once."""


def read_shard(job: Job, shard: Shard) -> ShardResult:
    timeout = (HUNG_AFTER_SECONDS + 10 * job.settings.ocr_timeout) * len(shard)
    return workers.call(work.read_shard, job, shard, timeout=timeout)


class Observer:
    """Is told how a run goes."""

    def page(self, name: str, page: PageRecord) -> None: ...

    def document(self, entry: Entry) -> None:
        """It is done, or has failed."""

    def progress(self, done: int, total: int) -> None: ...


class _Task(NamedTuple):
    call: Callable[[], Any]
    record: Callable[[Future], None]
    writes: bool = False


class Execution:
    """`on_pages` is called when pages of a document have been added to the ledger."""

    def __init__(self, run: Run, read: ShardReader, observer: Observer, on_pages: Callable[[Source], None]) -> None:
        self.run, self.ledger, self.read, self.observer, self.on_pages = run, run.ledger, read, observer, on_pages
        self._retries = Retries()
        self._missing: dict[str, set[int]] = {}
        self._shards: deque[Shard] = deque()
        self._whole: deque[Source] = deque()
        self._written: list[str] = []  # whose pictures can go once the ledger says so
        self._read_some: set[str] = set()
        self._done = self._total = 0

    def complete(self, pending: plan.Pending, slots: int) -> None:
        job = self.run.job
        with workers.threads(slots) as pool:
            if pending:  # where processes are few, their threads keep Tesseract fed
                processes = workers.processes_for(job.settings.for_this_machine(), slots)
                job, slots = replace(job, threads=-(-slots // processes)), processes
            pages = [page for source, known in pending.items() for page in self._open(source, known)]
            self.ledger.commit()
            self._total = len(pages)
            self._shards.extend(cut_shards(pages, slots, job.threads))
            running: dict[Future, _Task] = {}
            while self._shards or self._whole or running:
                while len(running) < slots and (task := self._next_task(job, running.values())):
                    running[pool.submit(contextvars.copy_context().run, task.call)] = task
                self._commit()  # only now, so that no worker waits for the disk
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    running.pop(future).record(future)
            self._commit()

    def _next_task(self, job: Job, running: Iterable[_Task]) -> _Task | None:
        if self._whole and sum(task.writes for task in running) < MAX_WRITERS:
            source = self._whole.popleft()
            write = partial(workers.call, write_document, job, source, self.ledger.contents(source.name))
            return _Task(write, partial(self._document_written, source), writes=True)
        while self._shards:
            if shard := [page for page in self._shards.popleft() if page.source.name in self._missing]:
                return _Task(partial(self.read, job, shard), partial(self._shard_read, shard))
        return None

    def _open(self, source: Source, known: Entry | None) -> list[PendingPage]:
        job, entry = self.run.job, self.run.new_entry(source.name, os.fsencode(source.path), source.signature)
        if not plan.can_go_on(known, job, self.ledger):
            self.ledger.forget_pages(source.name)
            shutil.rmtree(job.output.work(source.name), ignore_errors=True)
        while True:
            try:
                for path in plan.wanted_files(source.name, job):
                    job.output.check_free(path)
                count, digest = workers.call(work.survey, source, timeout=HUNG_AFTER_SECONDS)
                break
            except (BadDocument, TransientError, ChildDied) as error:
                if not self._retries.allow(error, "open", source.name):
                    self._fail(entry, error)
                    return []
        self.run.put(replace(entry, pages=count, digest=digest))
        read = self.ledger.page_numbers(source.name) - self.ledger.flagged_pages(source.name).keys()
        missing = self._missing[source.name] = set(range(1, count + 1)) - read
        self._read_some.update([source.name] if read else [])
        if not missing:
            self._whole.append(source)
        return [PendingPage(source, number) for number in sorted(missing)]

    def _commit(self) -> None:
        self.ledger.commit()
        while self._written:
            shutil.rmtree(self.run.job.output.work(self._written.pop()), ignore_errors=True)
        self.observer.progress(self._done, self._total)

    def _shard_read(self, shard: Shard, future: Future[ShardResult]) -> None:
        results: list[PageRecord | Failure]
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
            elif self._retries.allow(result, "read", name, page.number):
                self._shards.append([page])
            elif isinstance(result, UnreadableFile | StillChanging) or self._has_no_readable_page(name):
                self._fail(self.run.entries[name], result)
            else:
                self._add_page(name, failed_page(page.number, result))
        for source in dict.fromkeys(page.source for page in shard):
            if source.name in self._missing:
                self.on_pages(source)
                if not self._missing[source.name]:
                    self._whole.append(source)

    def _has_no_readable_page(self, name: str) -> bool:
        """Asked when one has just failed."""
        return name not in self._read_some and len(self._missing[name]) == 1

    def _add_page(self, name: str, page: PageRecord) -> None:
        self.ledger.add_page(name, self.run.number, page)
        self._missing[name].remove(page.number)
        self._done += 1
        self.observer.page(name, page)

    def _document_written(self, source: Source, future: Future[str]) -> None:
        entry = self.run.entries[source.name]
        try:
            entry = replace(entry, state="done", note=future.result())
        except (BadDocument, TransientError, ChildDied) as error:
            if self._retries.allow(error, "write", source.name):
                self._whole.append(source)
            else:
                self._fail(entry, error)
            return
        if flagged := self.ledger.flagged_pages(source.name):
            entry = partly_failed(entry, flagged)
        else:
            self.ledger.forget_alarms(source.name)
        self.run.put(entry)
        self._written.append(source.name)
        self.observer.document(entry)

    def _fail(self, entry: Entry, failure: Failure) -> None:
        self._total -= len(self._missing.pop(entry.name, ()))
        self.run.fail(entry, explained(failure))
        if entry.name not in self.run.waiting:
            self.observer.document(self.run.entries[entry.name])
