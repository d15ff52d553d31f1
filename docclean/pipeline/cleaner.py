"""Cleaning pages as they come: upright, to the model's scale, on even paper, through the network, and back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from docclean.cleaning.finishing import at_original_size, with_coloured_pencil
from docclean.cleaning.groups import in_groups, in_threads
from docclean.cleaning.rendered import without_dust, without_marks
from docclean.cleaning.restorer import Restoration, Restorer
from docclean.cleaning.runner import load_runner
from docclean.imaging.lines import Strip
from docclean.imaging.paper import even_paper
from docclean.imaging.photographs import with_photographs
from docclean.imaging.pixels import Pixels, from_pillow, is_bilevel, rescale, turn
from docclean.ocr import rapid
from docclean.pipeline.geometry import Geometry, find_geometry

WATERMARKED = 0.01  # of the inked area; a mark that lies mostly on bare paper reaches little more
HIDING = 0.1  # of the stretches in doubt; ordinary scans stay under half of this
BARE_PERCENTILE = 70  # of a page's brightness, which is bare paper however much is printed
BATCHES_AT_ONCE = 3  # so that the host packs and unpacks some while a GPU computes another


@dataclass(frozen=True)
class Levelled:
    geometry: Geometry
    upright: Pixels
    scaled: Pixels
    level: Pixels
    """On even paper: what the network is given."""


@dataclass(frozen=True)
class Cleaned(Levelled):
    restoration: Restoration
    stretches: list[Strip] | None = None
    """All that was cleaned, unless the whole page was."""

    @property
    def is_rendered(self) -> bool:
        """And never scanned. Evened paper, and a crisp bilevel scan, look as if they needed no change too."""
        page, could_be = self.upright, self.restoration.spared and not self.geometry.skew
        return could_be and np.percentile(page[::8, ::8], BARE_PERCENTILE) == 255 and not is_bilevel(page)


class Cleaner(Restorer):
    @classmethod
    def load(cls, model: str | Path = "default", device: str = "auto") -> Cleaner:
        return cls(load_runner(model, device))

    def __call__(self, pages: Iterable[Image.Image]) -> list[Image.Image]:
        """Restore pages of any mode and resolution. Each comes back at its own size, in mode L or RGB."""
        if isinstance(pages, Image.Image):
            raise TypeError("A cleaner takes a list of pages: write cleaner([page]).")
        arrays = (from_pillow(ImageOps.exif_transpose(page)) for page in pages)
        return [Image.fromarray(page) for page in self.clean(arrays)]

    def clean(self, pages: Iterable[Pixels]) -> Iterator[Pixels]:
        """Each as it lay."""
        return (turn(self.finished(cleaned), -cleaned.geometry.turns) for cleaned in self.each_cleaned(pages))

    def each_cleaned(self, pages: Iterable[Pixels]) -> Iterator[Cleaned]:
        """A bounded group at a time."""

        def pixels(pair: tuple[Pixels, Geometry]) -> float:
            return pair[0].shape[0] * pair[0].shape[1] * max(pair[1].scale, 1) ** 2

        measured = ((page, find_geometry(page, rapid.engine())[0]) for page in pages)
        for group in in_groups(measured, pixels, BATCHES_AT_ONCE * self.budget.batch_pixels):
            yield from self._whole(in_threads(self.levelled, *zip(*group)))

    def levelled(self, page: Pixels, geometry: Geometry) -> Levelled:
        scaled = rescale(upright := geometry.upright(page), geometry.scale)
        # The paper's own systems see a page as it is.
        level = geometry.level(even_paper(scaled) if self.architecture.lettering else scaled)
        return Levelled(geometry, upright, scaled, level)

    def cleaned(self, page: Levelled, stretches: list[Strip] | None = None) -> Cleaned:
        """Given `stretches`, the rest of the page comes back blank, unless they show a watermark, which hides lines."""
        [restoration] = self.restore([page.level if stretches is None else _only(stretches, page.level)])
        if stretches and restoration.damage.get("watermark", 0) > HIDING:
            return self.cleaned(page)
        return Cleaned(page.geometry, page.upright, page.scaled, page.level, restoration, stretches)

    def _whole(self, pages: Sequence[Levelled]) -> list[Cleaned]:
        restorations = self.restore([page.level for page in pages])
        return [Cleaned(**vars(page), restoration=made) for page, made in zip(pages, restorations)]

    def finished(self, cleaned: Cleaned) -> Pixels:
        """The page that people see, upright and at its own size. A rendered page loses only its watermark and dust."""
        cleaned = cleaned if cleaned.stretches is None else self.cleaned(cleaned)
        original, scaled, restoration = cleaned.upright, cleaned.scaled, cleaned.restoration
        if not cleaned.is_rendered:
            return at_original_size(original, scaled, self._with_content(cleaned))
        if restoration.damage["watermark"] > WATERMARKED:
            # Enlarging would blur a mark's edge, and large print that is not shrunk would pass for a mark.
            given = min(original, scaled, key=np.size)
            unmarked = self.budget.run(lambda: without_marks(given, self.runner, self.budget.tile_pixels))
            original = at_original_size(original, given, unmarked)
        return without_dust(
            original, at_original_size(cleaned.upright, scaled, cleaned.geometry.unlevel(restoration.page))
        )

    def _with_content(self, cleaned: Cleaned) -> Pixels:
        """The restored scan, no longer level, with what is given back that the network should have left."""
        made, unlevel = cleaned.restoration, cleaned.geometry.unlevel
        if not self.architecture.lettering:  # the paper's own systems are shown as they are
            return unlevel(made.page)
        page = with_coloured_pencil(made.page, cleaned.level)
        return with_photographs(unlevel(page), cleaned.scaled, cache(partial(unlevel, made.lettering)))

    def clean_patch(self, patch: Pixels) -> Cleaned:
        """One that is upright and at the model's scale already."""
        return self.cleaned(self.levelled(patch, Geometry((patch.shape[0], patch.shape[1]), 1)))


def _only(stretches: list[Strip], page: Pixels) -> Pixels:
    mask = np.zeros(page.shape[:2], np.uint8)
    for stretch in stretches:
        cv2.fillConvexPoly(mask, stretch.corners.round().astype(np.int32), [1])
    return cv2.copyTo(page, mask, np.full_like(page, 255))
