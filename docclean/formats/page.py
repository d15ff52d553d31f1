"""One page as a viewer shows it."""

from dataclasses import dataclass, field

from docclean.imaging.pixels import Pixels
from docclean.text import Reading


@dataclass(frozen=True)
class Page:
    pixels: Pixels | None
    """Square pixels of what needs OCR. None for a born-digital page whose own text is all there is."""
    size: tuple[float, float] | None
    """Width and height in points, if the file gives a believable resolution."""
    own: Reading = field(default_factory=list)
    """Live text to keep, with boxes in points."""
    is_scan: bool = True
    bilevel: bool = False
