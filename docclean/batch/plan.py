"""Deciding what a run has to do: which files are new, changed, unfinished or still being copied in."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from docclean.access import Readers
from docclean.batch.find import Source
from docclean.batch.ledger import Entry, Ledger
from docclean.batch.ownership import is_recorded
from docclean.batch.run import Run
from docclean.batch.shards import Job
from docclean.errors import BadDocument, UnreadableFile
from docclean.files import digest_of, signature_of

QUIET_SECONDS = 2.0

type Pending = dict[Source, Entry | None]
"""The files with work left, each with its entry if that is still valid."""


def pending(run: Run) -> Pending:
    """Files that clash, cannot be listed or are still changing are noted in `run`."""
    found: Pending = {}
    for source in run.listing.sources:
        known = run.entries.get(source.name)
        if owner := other_owner(known, source):
            cause = f"Its outputs would overwrite those of {owner}."
            run.clashes[source.name] = BadDocument(cause, "Give each input folder its own output folder.")
            continue
        entry = still_valid(known, source, run.identity)
        if entry and entry is not known:
            run.put(entry)
        keep_private(source, run.job)
        if not entry or not is_settled(entry, run.job, run.ledger):
            found[source] = entry
    for name, cause in run.listing.unreadable.items():
        known = run.entries.get(name)
        run.fail(run.new_entry(name, known.origin if known else b"", "0"), UnreadableFile.because(cause))
    run.waiting = still_changing(list(found))
    return {source: entry for source, entry in found.items() if source.name not in run.waiting}


def still_changing(sources: list[Source]) -> set[str]:
    """Files that do not hold still. This waits only if one was written a moment ago."""
    newest = max((int(source.signature.split()[-1]) for source in sources), default=0) / 1e9
    time.sleep(min(max(newest + QUIET_SECONDS - time.time(), 0), QUIET_SECONDS))
    changing = set()
    for source in sources:
        with suppress(OSError):  # reading it will name the cause
            if signature_of(source.path.stat()) != source.signature:
                changing.add(source.name)
    return changing


def still_valid(entry: Entry | None, source: Source, identity: str) -> Entry | None:
    """The entry, if it is about the same bytes under the same settings. A file that was only touched or moved is."""
    # A file that was read as English is not read again merely to find its language.
    if entry is None or identity not in (entry.settings, entry.settings.replace('"lang": "eng"', '"lang": "auto"')):
        return None
    if entry.signature == source.signature:
        return entry
    with suppress(OSError):
        if entry.signature.split()[0] == source.signature.split()[0] and entry.digest == digest_of(source.path):
            return replace(entry, signature=source.signature, origin=os.fsencode(source.path))
    return None


def wanted_files(name: str, job: Job) -> list[Path]:
    output, settings = job.output, job.settings
    exports = [output.export(name, kind) for kind in settings.exports()]
    return [output.pdf(name), output.text(name), *[output.raw_text(name)] * settings.compare, *exports]


def outputs_are_whole(entry: Entry, job: Job, ledger: Ledger) -> bool:
    wanted = wanted_files(entry.name, job)
    if job.settings.keep_pages:
        failed = ledger.flagged_pages(entry.name)
        wanted += [job.output.page(entry.name, number) for number in range(1, entry.pages + 1) if number not in failed]
    return all(map(Path.exists, wanted))


def is_settled(entry: Entry, job: Job, ledger: Ledger) -> bool:
    """Whether a valid entry leaves nothing to do."""
    if job.settings.redo == "all" or (job.settings.redo == "failed" and entry.state != "done"):
        return False
    return entry.state == "failed" or (entry.has_outputs and outputs_are_whole(entry, job, ledger))


def can_go_on(entry: Entry | None, job: Job, ledger: Ledger) -> bool:
    """Whether the pages that the ledger has of an unsettled document are of use."""
    if entry is None or job.settings.redo == "all":
        return False
    if entry.state == "partial":  # restored pictures are not kept once they are in the PDF
        return job.settings.show == "original" and outputs_are_whole(entry, job, ledger)
    return entry.state in ("started", "faulted")


def keep_private(source: Source, job: Job) -> None:
    """An input may have been made more private since its outputs were written."""
    with suppress(FileNotFoundError):
        if not (readers := Readers.of(source.path, job.output.root)).everyone:
            for path in (*job.output.files(source.name), *job.output.pages(source.name)):
                if path.exists() and is_recorded(job.output.root, path):
                    readers.restrict(path)


def other_owner(entry: Entry | None, source: Source) -> Path | None:
    """A different file, from another input folder, whose outputs this one would overwrite."""
    if entry and entry.has_outputs and entry.origin != os.fsencode(source.path):
        origin = Path(os.fsdecode(entry.origin))
        with suppress(OSError):
            if not origin.samefile(source.path) and entry.digest != digest_of(source.path):
                return origin
    return None
