"""A transcript as JSON, hOCR or ALTO, written a page at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from docclean.formats.suffixes import Export
from docclean.formats.transcript import TextPage

JSON_FORMAT = 1
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def exported(kind: Export, name: str, pages: Iterable[TextPage]) -> Iterator[str]:
    """The parts of the file. `name` is that of the scan."""
    name = NOT_IN_XML.sub("", name)
    if kind == "json":
        return _json(name, pages)
    parts = templates.get_template(f"{kind}.xml").generate(name=name, pages=pages, version=version("docclean"))
    return (NOT_IN_XML.sub("", part) for part in parts)


def _json(name: str, pages: Iterable[TextPage]) -> Iterator[str]:
    yield f'{{"format": {JSON_FORMAT}, "source": {json.dumps(name, ensure_ascii=False)}, "pages": ['
    for count, page in enumerate(pages):
        yield "," * bool(count) + "\n" + json.dumps(asdict(page), ensure_ascii=False)
    yield "\n]}\n"
