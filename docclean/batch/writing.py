"""Writing the outputs of a finished document. This runs in a worker."""

from collections.abc import Iterator

from docclean.batch.access import Readers
from docclean.batch.blame import check_unchanged, one_document
from docclean.batch.find import Source
from docclean.batch.shards import Job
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
        notes, readers = document.notes(), Readers.of(source.path, output.root)
        if any(layout.covers_print for layout in layouts()):
            notes.append("Some print is covered up. It is not in the text, but its pixels remain in the PDF.")
        with output.writing(output.pdf(name), readers) as partial:
            write_searchable(document, zip(layouts(), map(picture, range(1, len(pages) + 1))), partial)
            check_unchanged(source)
        if job.settings.hocr:
            with output.writing(output.hocr(name), readers) as partial, partial.open("w", encoding="utf-8") as file:
                file.writelines(hocr_parts(name, layouts()))
        else:
            output.remove(output.hocr(name))
        if job.settings.compare:
            output.write(output.raw_text(name), "\f".join(texts.raw or "" for texts, _ in pages), readers)
        else:
            output.remove(output.raw_text(name))
        output.write(output.text(name), "\f".join(texts.delivered for texts, _ in pages), readers)
        output.drop_pages_after(name, len(pages))
    return " ".join(notes)
