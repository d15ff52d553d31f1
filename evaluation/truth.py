"""Ground truth: NAME.gt.txt beside a document, with a form feed between pages."""

import functools
from contextlib import suppress
from pathlib import Path

from docclean.batch.find import Source
from docclean.files import signature_of
from docclean.text_files import read_text


class UnusableTruth(Exception):
    pass


def truth_signature(source: Source) -> str:
    with suppress(OSError):
        if source.truth:
            return signature_of(source.truth.stat())
    return ""


def truth_of(source: Source, pages: int) -> list[str] | None:
    """The truth of each page, or None if there is no truth file."""
    if not source.truth:
        return None
    try:
        texts = _pages(source.truth, truth_signature(source))
    except OSError as error:
        raise UnusableTruth(f"Its truth file could not be read: {error.strerror}.") from error
    if len(texts) < pages or any(text.strip() for text in texts[pages:]):
        raise UnusableTruth(
            f"It is not scored: it has {pages} pages and its truth file has {len(texts)}. "
            "Put a form feed between pages."
        )
    return texts[:pages]


@functools.lru_cache(8)
def _pages(path: Path, signature: str) -> list[str]:
    return read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\f")
