"""Where a page's words lie: all that the searchable PDF and hOCR need of it."""

import zlib
from dataclasses import dataclass, field

import numpy as np
from pydantic import TypeAdapter

from docclean.imaging.geometry import Matrix, scaling
from docclean.text import Reading, interleaved, moved


@dataclass(frozen=True)
class PageLayout:
    size: tuple[float, float]
    """Of the page as it arrived, in points."""
    pixels: tuple[int, int]
    """The same in pixels."""
    own: Reading = field(default_factory=list)
    """Live text that the page keeps, in points."""
    read: Reading = field(default_factory=list)
    """Words from OCR, in the upright and level image they were read from."""
    placement: tuple[float, ...] = (1, 0, 0, 0, 1, 0)
    """The top two rows of the map from that image to points."""
    quarter_turns: int = 0
    """Clockwise, to stand the page upright."""
    has_hidden_text: bool = True
    covers_print: bool = False
    """Whether something opaque lies over the print of a picture."""
    reshaped: bool = False
    """Whether it was straightened, so that all of the above speaks of the page as it then was."""
    language: str = ""
    """A BCP 47 tag."""

    @property
    def to_points(self) -> Matrix:
        return np.array([*self.placement, 0, 0, 1], float).reshape(3, 3)

    def with_own(self, reading: Reading) -> Reading:
        """A reading of the level image with the live text in its place, in the same coordinates."""
        return interleaved(reading, moved(self.own, np.linalg.inv(self.to_points))) if reading else self.own

    @property
    def to_pixels(self) -> Matrix:
        """From the coordinates of `with_own(read)` to the pixels of the page as it arrived."""
        from_points = scaling(self.pixels[0] / self.size[0], self.pixels[1] / self.size[1])
        return from_points @ self.to_points if self.read else from_points

    @staticmethod
    def unread() -> PageLayout:
        """Of a page that is kept as it is. Its size is unknown, and taken for a letter's."""
        return PageLayout((612, 792), (2550, 3300), has_hidden_text=False)

    def pack(self) -> bytes:
        return zlib.compress(_CODEC.dump_json(self))

    @staticmethod
    def unpack(packed: bytes) -> PageLayout:
        return _CODEC.validate_json(zlib.decompress(packed))


_CODEC = TypeAdapter(PageLayout)
