"""Cleaning pages of any resolution: to the model's scale, through the network, and back to their own size."""

import copy
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from docclean.cleaning.digital import without_dust, without_marks
from docclean.cleaning.finishing import at_original_size
from docclean.cleaning.groups import in_groups, in_threads
from docclean.cleaning.restorer import Restoration, Restorer
from docclean.imaging.measure import measure_text, working_scale
from docclean.imaging.pixels import Pixels, from_pillow, rescale
from docclean.model.checkpoint import Checkpoint
from docclean.model.unblender import Unblender

BATCHES_AT_ONCE = 3  # so that the host packs and unpacks some while a GPU computes another


class Cleaner(Restorer):
    @classmethod
    def load(cls, model: str | Path = "default", device: str = "auto") -> "Cleaner":
        return cls(Checkpoint.load(model).network, device)

    def __call__(self, pages: Iterable[Image.Image]) -> list[Image.Image]:
        """Restore pages of any mode and resolution. Each comes back at its own size, in mode L or RGB."""
        if isinstance(pages, Image.Image):
            raise TypeError("A cleaner takes a list of pages: write cleaner([page]).")
        arrays = (from_pillow(ImageOps.exif_transpose(page)) for page in pages)
        return [Image.fromarray(page) for page in self.clean(arrays)]

    def clean(self, pages: Iterable[Pixels]) -> Iterator[Pixels]:
        """Restore pages of any resolution, a bounded group at a time."""
        enough = BATCHES_AT_ONCE * self.batch_pixels
        measured = (pair for group in in_groups(pages, _area, enough) for pair in in_threads(_with_scale, group))
        for group in in_groups(measured, lambda pair: _area(pair[0]) * max(pair[1], 1) ** 2, enough):
            originals, scales = zip(*group)
            scaled = in_threads(rescale, originals, scales)
            yield from in_threads(self.finished, originals, scaled, self.restore(scaled))

    def finished(self, original: Pixels, scaled: Pixels, restoration: Restoration) -> Pixels:
        """The page that people see, at its own size. A digital page loses only its watermark and dust."""
        restored = at_original_size(original, scaled, restoration.page)
        if not restoration.is_digital(original):
            return restored
        if restoration.damage["watermark"] > 0.01 and (unblender := self._unblender):
            # Enlarging would blur a mark's edge, and large print that is not shrunk would pass for a mark.
            given = min(original, scaled, key=np.size)
            unmarked = self._within_memory(lambda: without_marks(given, unblender, self.tile_pixels // 2))
            original = at_original_size(original, given, unmarked)
        return without_dust(original, restored)

    @cached_property
    def _unblender(self) -> Unblender | None:
        """Never in int8, since it aims at exact shades."""
        return self.network.unblender and copy.deepcopy(self.network.unblender).to(self.precision)


def _area(page: Pixels) -> float:
    return page.shape[0] * page.shape[1]


def _with_scale(page: Pixels) -> tuple[Pixels, float]:
    """The page dark on light, and the factor that brings its text to the model's scale."""
    text = measure_text(page)
    return ~page if text.negative else page, working_scale(text.em, page.shape)
