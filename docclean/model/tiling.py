"""Cutting a page into the tiles that the network must see. Blank paper is in none of them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from docclean.pages.pixels import Pixels

CELL = 32
HALO = 64  # context around a cut through ink; see docs/performance.md for what it leaves
WHITE = 245
DUST = 12  # inked pixels in three by three cells; a lone hyphen or full stop in small print has more
TILE_COST = 120  # the cells that could be cleaned in the time it takes to start on a tile of a new size
MAX_BAND = 128  # in cells; it keeps planning linear in the page's height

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
    blocks = (block for band in _bands(cells) for block in _blocks(cells, band))
    return [tile for block in blocks for tile in _split(*block, max_pixels, pixels.shape)]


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


def _bands(cells: NDArray[np.bool_]) -> Iterator[slice]:
    """The cheapest cuts across the page, by dynamic programming. Low bands leave out more paper; cuts cost context."""
    inked_above = np.pad(cells.cumsum(0), [(1, 0), (0, 0)])
    context = np.pad((cells[1:] & cells[:-1]).any(1), 1) * (HALO // CELL)
    cheapest, band_start = np.zeros(len(cells) + 1), [0]
    for stop in range(1, len(cells) + 1):
        starts = np.arange(max(stop - MAX_BAND, 0), stop)
        used = inked_above[stop] > inked_above[starts]
        heights = (stop - starts + context[starts] + context[stop])[:, None]
        costs = cheapest[starts] + (used * np.minimum(_steps(used) * heights, TILE_COST + heights)).sum(1)
        cheapest[stop] = costs.min()
        band_start.append(int(starts[costs.argmin()]))
    stop = len(cells)
    while stop:
        yield slice(band_start[stop], stop)
        stop = band_start[stop]


def _steps(used: NDArray[np.bool_]) -> NDArray:
    """For each column, how far back the last used one is: infinitely far if there is none."""
    columns = np.arange(used.shape[-1])
    last = np.maximum.accumulate(np.where(used, columns, -np.inf), -1)
    return np.concatenate([np.full_like(last[..., :1], np.inf), columns[1:] - last[..., :-1]], -1)


def _blocks(cells: NDArray[np.bool_], band: slice) -> Iterator[tuple[Area, Area]]:
    """A band in pieces, cut at gaps worth a tile, each with the context it needs: (seen, kept) in cells."""
    used = np.flatnonzero(cells[band].any(0))
    cuts = np.flatnonzero((np.diff(used) - 1) * (band.stop - band.start) > TILE_COST) + 1
    for run in np.split(used, cuts) if len(used) else []:
        columns = slice(int(run[0]), int(run[-1]) + 1)
        rows = np.flatnonzero(cells[band, columns].any(1)) + band.start
        top, bottom = int(rows[0]), int(rows[-1]) + 1
        above, below = (
            HALO // CELL * (0 < edge < len(cells) and bool(cells[edge - 1 : edge + 1, columns].all(0).any()))
            for edge in (top, bottom)
        )
        yield (slice(max(top - above, 0), min(bottom + below, len(cells))), columns), (slice(top, bottom), columns)


def _split(seen: Area, kept: Area, max_pixels: int, shape: tuple[int, ...]) -> Iterator[Tile]:
    halo, sizes, counts = HALO // CELL, [side.stop - side.start for side in kept], [1, 1]

    def spans(axis: int) -> list[tuple[slice, slice]]:
        edges = [kept[axis].start + sizes[axis] * part // counts[axis] for part in range(counts[axis] + 1)]
        first, last = seen[axis].start, seen[axis].stop
        return [
            (slice(max(start - halo, first) * CELL, min(stop + halo, last) * CELL), slice(start * CELL, stop * CELL))
            for start, stop in itertools.pairwise(edges)
        ]

    def longest(axis: int) -> int:
        return max(wide.stop - wide.start for wide, _ in spans(axis))

    while longest(0) * longest(1) > max_pixels and counts != sizes:
        counts[max((axis for axis in (0, 1) if counts[axis] < sizes[axis]), key=longest)] += 1
    for (seen_y, kept_y), (seen_x, kept_x) in itertools.product(spans(0), spans(1)):
        yield Tile((seen_y, seen_x), _on_page((kept_y, kept_x), shape))
