"""Deciding what a run has to do: which files are new, changed, unfinished or still being copied in."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from docclean.batch.find import Source, digest_of, signature_of
from docclean.batch.ledger import Entry
from docclean.batch.shards import Job

QUIET_SECONDS = 2.0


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
    if entry is None or entry.settings != identity:
        return None
    if entry.signature == source.signature:
        return entry
    with suppress(OSError):
        if entry.signature.split()[0] == source.signature.split()[0] and entry.digest == digest_of(source.path):
            return replace(entry, signature=source.signature, origin=os.fsencode(source.path))
    return None


def is_settled(entry: Entry, job: Job) -> bool:
    """Whether a valid entry leaves nothing to do."""
    if entry.state == "failed":
        return job.settings.redo == "nothing"
    output, name = job.output, entry.name
    wanted = [output.pdf(name), output.text(name)]
    wanted += [output.raw_text(name)] * job.settings.compare + [output.hocr(name)] * job.settings.hocr
    wanted += [output.page(name, entry.pages)] * job.settings.keep_pages
    return entry.state == "done" and job.settings.redo != "all" and all(map(Path.exists, wanted))


def other_owner(entry: Entry | None, source: Source) -> Path | None:
    """A different file, from another input folder, whose outputs this one would overwrite."""
    if entry and entry.state == "done" and entry.origin != os.fsencode(source.path):
        origin = Path(os.fsdecode(entry.origin))
        with suppress(OSError):
            if not origin.samefile(source.path) and entry.digest != digest_of(source.path):
                return origin
    return None
