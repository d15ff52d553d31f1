"""Reading one document on every core, with no ledger."""

from collections.abc import Callable

from docclean.batch import workers
from docclean.batch.shards import cut_shards
from docclean.child import ChildDied
from docclean.pipeline.document import Document, PageResult, Scan
from docclean.pipeline.reading import read_pages
from docclean.pipeline.record import Facts
from docclean.pipeline.settings import ReadingSettings


def read_file(
    scan: Scan, pages: str | None, settings: ReadingSettings, slots: int, on_page: Callable[[PageResult, int], None]
) -> Document:
    """`on_page` is also told how many pages there are to read."""
    signature, numbers, results = scan.signature(), scan.numbers(pages), list[PageResult]()

    def read(shard: list[int]) -> list[PageResult]:
        try:
            return workers.call(read_pages, scan, shard, settings)
        except ChildDied as death:
            if len(shard) > 1:  # one at a time, the page that kills shows itself
                return [result for number in shard for result in read([number])]
            return [PageResult(shard[0], Facts("failed", flags=[f"It stopped its worker ({death})."]), None)]

    slots = workers.processes_for(settings, slots)
    with workers.threads(slots) as pool:
        for shard in pool.map(read, cut_shards(numbers, slots)):
            results += shard
            for result in shard:
                on_page(result, len(numbers))
    return Document(scan, signature, results)
