"""Writing the outputs of a finished document. This runs in a worker."""

import itertools
from collections.abc import Iterator

from docclean.access import Readers
from docclean.batch.blame import check_unchanged, one_document
from docclean.batch.find import Source
from docclean.batch.output import EXPORTS
from docclean.batch.shards import Job
from docclean.pipeline.record import Texts
lazy from docclean.formats.document import open_document
lazy from docclean.formats.exports import exported
lazy from docclean.formats.layout import PageLayout
lazy from docclean.formats.pictures import Picture
lazy from docclean.formats.searchable import write_searchable
lazy from docclean.formats.transcript import transcribe


def write_document(job: Job, source: Source, pages: list[tuple[Texts, bytes]]) -> str:
    """Write every output of a document whose pages have all been read. Returns a note for the report."""
    output, name = job.output, source.name

    def layouts() -> Iterator[PageLayout]:
        return (PageLayout.unpack(packed) for _, packed in pages)

    def picture(number: int) -> Picture | None:
        kept = output.work(name) / str(number)
        if job.settings.show != "cleaned" or not kept.exists():
            return None
        entries, stream = kept.read_bytes().split(b"\n", 1)
        return Picture(entries.decode(), stream)

    with one_document(source), open_document(source.path) as document:
        readers = Readers.of(source.path, output.root)
        with output.writing(output.pdf(name), readers) as partial:
            sheets = zip(layouts(), map(picture, range(1, len(pages) + 1)))
            notes = write_searchable(document, sheets, partial, job.settings.pdfa)
            check_unchanged(source)
        for kind in job.settings.exports():
            transcript = itertools.starmap(transcribe, enumerate(layouts(), 1))
            with (
                output.writing(output.export(name, kind), readers) as partial,
                partial.open("w", encoding="utf-8", errors="replace") as file,
            ):
                file.writelines(exported(kind, name, transcript))
        for unwanted in EXPORTS.keys() - job.settings.exports():
            output.remove(output.export(name, unwanted))
        if job.settings.compare:
            output.write(output.raw_text(name), "\f".join(texts.raw or "" for texts, _ in pages), readers)
        else:
            output.remove(output.raw_text(name))
        output.write(output.text(name), "\f".join(texts.delivered for texts, _ in pages), readers)
        output.drop_pages_after(name, len(pages))
    return " ".join(notes)
