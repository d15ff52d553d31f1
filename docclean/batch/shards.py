"""Cutting the pending pages into shards: a few small files, or a range of a long one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from docclean.batch.find import Source
from docclean.batch.output import Output
from docclean.batch.settings import Settings
from docclean.errors import DoccleanError
from docclean.pipeline.record import PageRecord

MAX_SHARD_PAGES = 4  # for each thread; it is also the most work that a kill can cost


@dataclass(frozen=True)
class Job:
    """What every worker of a run is told."""

    output: Output
    settings: Settings
    threads: int = 1
    """Pages that one worker has in progress: more than one only beside a GPU."""


class PendingPage(NamedTuple):
    source: Source
    number: int
    """From 1."""


Shard = list[PendingPage]
ShardResult = list[PageRecord | DoccleanError]


def cut_shards[Page](pages: list[Page], workers: int, threads: int = 1) -> Iterator[list[Page]]:
    """Shards shrink toward the end, so that no worker idles while another finishes a large one."""
    start = 0
    while start < len(pages):
        size = min(max((len(pages) - start) // (2 * workers), 1), MAX_SHARD_PAGES * threads)
        yield pages[start : start + size]
        start += size
