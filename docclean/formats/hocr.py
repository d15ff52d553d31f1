"""hOCR, with boxes in the pixels of each page as it arrived."""

from collections.abc import Iterable, Iterator

from jinja2 import Environment, PackageLoader

from docclean.formats.layout import PageLayout
from docclean.imaging.geometry import Box
from docclean.text import box_of


def _bbox(box: Box, layout: PageLayout) -> str:
    return "bbox " + " ".join(str(min(max(round(side), 0), limit)) for side, limit in zip(box, layout.pixels * 2))


def hocr_parts(name: str, layouts: Iterable[PageLayout]) -> Iterator[str]:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    title = "".join(filter(str.isprintable, name))
    return templates.get_template("document.hocr").generate(title=title, layouts=layouts, bbox=_bbox, box_of=box_of)
