"""Writing the outputs of a finished document. This runs in a worker."""

from collections.abc import Iterator

from docclean.batch.blame import check_unchanged, one_document
from docclean.batch.find import Source
from docclean.batch.shards import Job
from docclean.files import atomic, write_text
from docclean.formats.document import open_document
from docclean.formats.hocr import hocr_parts
from docclean.formats.layout import PageLayout
from docclean.formats.pictures import Picture
from docclean.formats.searchable import write_searchable
from docclean.pipeline.record import Texts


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
        note = "The input is signed; the searchable copy is no longer signed." if document.signed else ""
        with atomic(output.pdf(name), output.scratch) as partial:
            write_searchable(document, zip(layouts(), map(picture, range(1, len(pages) + 1))), partial)
            check_unchanged(source)
        if job.settings.hocr:
            with atomic(output.hocr(name), output.scratch) as partial, partial.open("w", encoding="utf-8") as file:
                file.writelines(hocr_parts(name, layouts()))
        else:
            output.hocr(name).unlink(missing_ok=True)
        if job.settings.compare:
            write_text(output.raw_text(name), "\f".join(texts.raw or "" for texts, _ in pages), output.scratch)
        else:
            output.raw_text(name).unlink(missing_ok=True)
        write_text(output.text(name), "\f".join(texts.delivered for texts, _ in pages), output.scratch)
        output.drop_pages_after(name, len(pages))
    return note
