"""Clean bad scans and read them. `read` gives a document's text, and `Cleaner` its restored pages."""

# These imports take a second, which `docclean --help` should not pay.
lazy from docclean.pipeline.cleaner import Cleaner
lazy from docclean.pipeline.document import Document
lazy from docclean.pipeline.reading import read

__all__ = ["Cleaner", "Document", "read"]
