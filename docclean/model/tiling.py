"""Cutting a page into the tiles that the network must see. Blank paper is in none of them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from docclean.pages.pixels import Pixels

CELL = 32
HALO = 96  # context around a cut through ink; see docs/performance.md for what it leaves
WHITE = 245
DUST = 12  # inked pixels in three by three cells; a full stop in small print has more

Area = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    seen: Area
    """The network's input. Its sides are multiples of CELL, so it may run past the page's edge."""
    kept: Area
    """The part of the page that takes this tile's output."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.seen[0].stop - self.seen[0].start, self.seen[1].stop - self.seen[1].start

    @property
    def kept_within(self) -> Area:
        rows, columns = (slice(k.start - s.start, k.stop - s.start) for k, s in zip(self.kept, self.seen))
        return rows, columns

    def cut(self, pixels: Pixels) -> Pixels:
        part = pixels[self.seen]
        below, beside = self.shape[0] - part.shape[0], self.shape[1] - part.shape[1]
        return cv2.copyMakeBorder(part, 0, below, 0, beside, cv2.BORDER_REPLICATE) if below or beside else part


def plan_tiles(pixels: Pixels, max_pixels: int) -> list[Tile]:
    """Disjoint kept areas that cover all the ink, each seen in at most `max_pixels`."""
    cells = _inked_cells(pixels)
    whole = slice(0, cells.shape[0]), slice(0, cells.shape[1])
    return [tile for block in _blocks(cells, whole) for tile in _split(block, max_pixels, pixels.shape)]


def plan_patches(shape: tuple[int, ...], side: int) -> list[Tile]:
    """A plain grid, for networks that normalise each patch and so have no exact tiling."""
    return [
        Tile((slice(y, y + side), slice(x, x + side)), _on_page((slice(y, y + side), slice(x, x + side)), shape))
        for y in range(0, shape[0], side)
        for x in range(0, shape[1], side)
    ]


def _on_page(area: Area, shape: tuple[int, ...]) -> Area:
    return slice(area[0].start, min(area[0].stop, shape[0])), slice(area[1].start, min(area[1].stop, shape[1]))


def _inked_cells(pixels: Pixels) -> NDArray[np.bool_]:
    """Cells with more than dust in or beside them."""
    planes = 3 if pixels.ndim == 3 else 1
    inked = ~cv2.inRange(pixels, (WHITE,) * planes, (255,) * planes) & 1
    inked = cv2.copyMakeBorder(inked, 0, -inked.shape[0] % CELL, 0, -inked.shape[1] % CELL, cv2.BORDER_CONSTANT)
    counts = inked.reshape(-1, CELL, inked.shape[1]).sum(1, np.uint8).reshape(-1, inked.shape[1] // CELL, CELL).sum(2)
    return cv2.boxFilter(counts.astype(np.float32), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT) > DUST


def _blocks(cells: NDArray[np.bool_], area: Area) -> Iterator[Area]:
    """Cut along blank rows and columns of cells until none is left."""
    for axis in (0, 1):
        used = np.flatnonzero(np.diff(cells[area].any(axis=1 - axis), prepend=False, append=False)) + area[axis].start
        runs = [slice(start, stop) for start, stop in used.reshape(-1, 2).tolist()]
        if runs != [area[axis]]:
            for run in runs:
                yield from _blocks(cells, (run, area[1]) if axis == 0 else (area[0], run))
            return
    yield area


def _split(block: Area, max_pixels: int, shape: tuple[int, ...]) -> Iterator[Tile]:
    halo, sizes, counts = HALO // CELL, [side.stop - side.start for side in block], [1, 1]

    def seen(axis: int) -> int:
        return min(math.ceil(sizes[axis] / counts[axis]) + halo * min(counts[axis] - 1, 2), sizes[axis])

    while seen(0) * seen(1) * CELL**2 > max_pixels and counts != sizes:
        counts[max((axis for axis in (0, 1) if counts[axis] < sizes[axis]), key=seen)] += 1

    def spans(side: slice, count: int) -> Iterator[tuple[slice, slice]]:
        edges = [side.start + (side.stop - side.start) * part // count for part in range(count + 1)]
        for start, stop in itertools.pairwise(edges):
            wide = slice(max(start - halo, side.start) * CELL, min(stop + halo, side.stop) * CELL)
            yield wide, slice(start * CELL, stop * CELL)

    for (seen_y, kept_y), (seen_x, kept_x) in itertools.product(*map(spans, block, counts)):
        yield Tile((seen_y, seen_x), _on_page((kept_y, kept_x), shape))
