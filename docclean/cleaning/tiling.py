"""Packing a page's islands of ink into the tiles that the network sees. Blank paper is left behind."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from docclean.imaging.pixels import Pixels, rescale

CELL = 16
STRIDE = 32  # of the network, which a tile's sides are multiples of
HALO = 4  # cells of context around a cut through ink; see docs/performance.md for what it leaves
WHITE = 245
DUST = 12  # inked pixels in a square of 72 px; a lone hyphen or full stop in small print has more
TILE_COST = 120_000  # the pixels that could be cleaned in the time it takes to start on a tile of a new size
COMPACT = 0.6  # the share of its box that a piece fills; halving such a one would add more context than it saves
WIDTHS_TRIED = 1, 1.25, 1.5, 2  # times that of the widest piece

Cells = NDArray[np.uint8]
"""A mask with one element for each cell."""
Corner = tuple[int, int]
"""Row and column, in cells."""


class Piece(NamedTuple):
    corner: Corner
    """On the page."""
    seen: Cells
    kept: Cells
    """The cells that take the network's output; the rest of `seen` is context."""


@dataclass(frozen=True)
class Tile:
    shape: tuple[int, int]
    pieces: list[tuple[Piece, Corner]]
    """Each with its corner in the tile."""

    def gather(self, page: Pixels) -> Pixels:
        tile = np.full((*self.shape, *page.shape[2:]), 255, np.uint8)
        for piece, place in self.pieces:
            part, target = _under(page, piece.corner, piece.seen), _under(tile, place, piece.seen)
            below, beside = target.shape[0] - part.shape[0], target.shape[1] - part.shape[1]
            _copy(cv2.copyMakeBorder(part, 0, below, 0, beside, cv2.BORDER_REPLICATE), piece.seen, target)
        return tile

    def scatter(self, tile: Pixels, page: Pixels) -> None:
        for piece, place in self.pieces:
            _copy(_under(tile, place, piece.kept), piece.kept, _under(page, piece.corner, piece.kept))


def _under(pixels: Pixels, corner: Corner, cells: Cells) -> Pixels:
    return pixels[corner[0] * CELL :, corner[1] * CELL :][: cells.shape[0] * CELL, : cells.shape[1] * CELL]


def _copy(source: Pixels, cells: Cells, target: Pixels) -> None:
    height, width = target.shape[:2]
    cv2.copyTo(source[:height, :width], cells.repeat(CELL, 1).repeat(CELL, 0)[:height, :width], target)


def plan_patches(cells: Cells, side: int) -> list[Tile]:
    """The squares of a grid that hold any of the cells, for networks that normalise each patch."""
    step = side // CELL
    whole = np.ones((step, step), np.uint8)
    corners = itertools.product(range(0, cells.shape[0], step), range(0, cells.shape[1], step))
    held = [(y, x) for y, x in corners if cells[y : y + step, x : x + step].any()]
    return [Tile((side, side), [(Piece(corner, whole, whole), (0, 0))]) for corner in held]


def plan_tiles(cells: Cells, max_pixels: int) -> list[Tile]:
    """Tiles of at most `max_pixels`, whose pieces keep each of the cells once."""
    step, room = STRIDE // CELL, max_pixels // CELL**2
    widest = int(1.5 * room**0.5) // step * step
    islands = (part for island in _islands(cells) for part in _compact(island))
    pieces = [part for island in islands for part in _cut(island, 1, widest)]
    if not pieces:
        return []
    least = max(piece.seen.shape[1] for piece in pieces)
    widths = sorted({min(math.ceil(least * factor / step) * step, widest) for factor in WIDTHS_TRIED})
    plans = (_packed(pieces, room // width // step * step, width) for width in widths)
    return min(plans, key=lambda tiles: sum(math.prod(tile.shape) + TILE_COST for tile in tiles))


def all_cells(pixels: Pixels) -> Cells:
    return np.ones_like(pixels, shape=[math.ceil(side / CELL) for side in pixels.shape[:2]])


def inked_cells(pixels: Pixels) -> Cells:
    """Cells with more than dust in them, or within half a cell above or below, or a cell to either side."""
    planes = 3 if pixels.ndim == 3 else 1
    inked = ~cv2.inRange(pixels, (WHITE,) * planes, (255,) * planes)
    inked = cv2.copyMakeBorder(inked, 0, -inked.shape[0] % CELL, 0, -inked.shape[1] % CELL, cv2.BORDER_CONSTANT)
    counts = rescale(inked, 2 / CELL) * np.float32((CELL / 2) ** 2 / 255)  # in quarters of cells
    around = cv2.boxFilter(counts, -1, (9, 9), normalize=False, borderType=cv2.BORDER_CONSTANT)
    near = cv2.dilate(((counts > 0) & (around > DUST + 0.5)).view(np.uint8), np.ones((3, 5), np.uint8))
    return near[::2, ::2] | near[::2, 1::2] | near[1::2, ::2] | near[1::2, 1::2]


def _islands(cells: Cells) -> Iterator[Piece]:
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(cells)
    for label, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        island = (labels[top : top + height, left : left + width] == label).view(np.uint8)
        yield Piece((top, left), island, island)


def _compact(piece: Piece) -> Iterator[Piece]:
    """A frame, or the dark edge of a scan, is mostly empty and would hold a tile open. It is halved into strips."""
    short, long = sorted(piece.seen.shape)
    if piece.seen.mean() >= COMPACT or short < 3 * HALO or long <= 10 * HALO:
        yield piece
    else:
        for half in _cut(piece, piece.seen.shape.index(long), long // 2 + HALO + 1):
            yield from _compact(half)


def _cut(piece: Piece, axis: int, limit: int) -> Iterator[Piece]:
    """Parts no longer than `limit` cells along the axis, context included."""
    length = piece.seen.shape[axis]
    if length <= limit:
        yield piece
        return
    count = math.ceil((length - 2 * HALO) / (limit - 2 * HALO))
    edges = [0, *(HALO + (length - 2 * HALO) * part // count for part in range(1, count)), length]
    for start, stop in itertools.pairwise(edges):
        first = max(start - HALO, 0)
        seen, kept = (cells.take(range(first, min(stop + HALO, length)), axis) for cells in (piece.seen, piece.kept))
        along = np.moveaxis(kept, axis, 0)
        along[: start - first] = along[stop - first :] = 0
        for (top, left), part, _ in _islands(seen):
            if (part_kept := part & kept[top:, left:][: part.shape[0], : part.shape[1]]).any():
                corner = piece.corner[0] + top + first * (axis == 0), piece.corner[1] + left + first * (axis == 1)
                yield Piece(corner, part, part_kept)


def _packed(pieces: list[Piece], height: int, width: int) -> list[Tile]:
    """Tall pieces first, each at the highest place that its outline fits. Only the last few tiles are searched."""
    tiles: list[tuple[Cells, list[tuple[Piece, Corner]]]] = []
    parts = (part for piece in pieces for part in _cut(piece, 0, height))
    for piece in sorted(parts, key=lambda part: -len(part.seen)):
        for free, placed in tiles[-3:]:  # noqa: B007
            fits = cv2.erode(free, piece.seen, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
            if fits.any():
                top, left = divmod(int(fits.argmax()), width)
                break
        else:
            free, placed, top, left = np.ones((height, width), np.uint8), [], 0, 0
            tiles.append((free, placed))
        free[top:, left:][: piece.seen.shape[0], : piece.seen.shape[1]] &= 1 - piece.seen
        placed.append((piece, (top, left)))

    def rounded(cells: int) -> int:
        return -(-cells * CELL // STRIDE) * STRIDE

    boxes = (cv2.boundingRect(1 - free) for free, _ in tiles)
    return [Tile((rounded(y + h), rounded(x + w)), placed) for (x, y, w, h), (_, placed) in zip(boxes, tiles)]
