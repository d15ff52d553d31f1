"""Telling a fault of one document from a fault of the whole run."""

from collections.abc import Iterator
from contextlib import contextmanager

from docclean.batch.find import Source
from docclean.batch.output import WHOLE_FOLDER_FAULTS, cannot_write
from docclean.errors import LESS_MEMORY, BadDocument, DoccleanError, StillChanging, TransientError, is_out_of_memory
from docclean.files import signature_of
from docclean.tracebacks import logged
lazy from docclean.formats.document import blaming_the_file


def check_unchanged(source: Source) -> None:
    with blaming_the_file():
        if signature_of(source.path.stat()) != source.signature:
            raise StillChanging


@contextmanager
def one_document(source: Source) -> Iterator[None]:
    """Whatever goes wrong is this document's failure alone, unless the output folder as a whole is at fault."""
    try:
        yield
    except BadDocument:
        check_unchanged(source)
        raise
    except DoccleanError:
        raise
    except Exception as error:
        if is_out_of_memory(error):
            raise TransientError("There was not enough memory.", LESS_MEMORY) from error
        if isinstance(error, OSError) and error.errno in WHOLE_FOLDER_FAULTS:
            raise cannot_write(error) from error
        raise TransientError(logged(error), "Run with --redo failed to try again.") from error
