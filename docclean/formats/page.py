"""One page as a viewer shows it."""

from dataclasses import dataclass, field
from typing import Literal

from docclean.imaging.pixels import Pixels
from docclean.text import Reading

View = Literal["unread", "whole", "scan"]
"""What a page's pixels hold: that which needs OCR, all that a viewer shows, or what lies under text and annotations."""


@dataclass(frozen=True)
class Page:
    pixels: Pixels | None
    """Square. None for a born-digital page whose own text is all there is."""
    size: tuple[float, float] | None
    """Width and height in points, if the file gives a believable resolution."""
    own: Reading = field(default_factory=list)
    """Live text to keep, with boxes in points."""
    is_scan: bool = True
    bilevel: bool = False
    has_hidden_text: bool = False
    covers_print: bool = False
    """Whether something opaque lies over the print of a picture, whose pixels are still in the file."""
    annotated: bool = False
    reshaped: bool = False
    """Whether it was straightened or split, so that its pixels no longer fit the page in the file."""

    @property
    def dpi(self) -> float | None:
        return None if self.pixels is None or not self.size else self.pixels.shape[1] * 72 / self.size[0]
