import math

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from docclean.cleaning.tiling import CELL, DUST, HALO, all_cells, inked_cells, plan_patches, plan_tiles

sides = st.integers(1, 1500)
blots = st.lists(st.tuples(sides, sides, sides, sides, st.sampled_from([cv2.FILLED, 4])), max_size=6)


def blotted(height, width, boxes):
    """Solid blots and frames of noise, so that a pixel put in the wrong place shows."""
    ink = np.zeros((height, width), np.uint8)
    for top, left, tall, wide, thickness in boxes:
        cv2.rectangle(ink, (left % width, top % height, wide + 3, tall + 3), 1, thickness)
    return np.where(ink, np.random.default_rng(0).integers(0, 200, ink.shape, np.uint8), np.uint8(255))


def through(tiles, pixels, change=lambda tile: tile):
    result = np.full_like(pixels, 255)
    for tile in tiles:
        tile.scatter(change(tile.gather(pixels)), result)
    return result


@given(sides, sides, st.integers(100_000, 600_000), blots)
def test_tiles_give_back_all_ink_within_the_budget(height, width, budget, boxes):
    pixels = blotted(height, width, boxes)
    tiles = plan_tiles(cells := inked_cells(pixels), budget)
    assert all(math.prod(tile.shape) <= budget and tile.shape[0] % 32 == tile.shape[1] % 32 == 0 for tile in tiles)
    assert sum(piece.kept.sum() for tile in tiles for piece, _ in tile.pieces) == cells.sum()
    assert np.count_nonzero(through(tiles, pixels) != pixels) <= DUST * len(boxes)


@given(sides, sides, st.integers(100_000, 600_000))
def test_a_cut_through_ink_has_its_context(height, width, budget):
    pixels, reach = np.dstack([blotted(height, width, [(0, 0, height, width, cv2.FILLED)])] * 3), HALO * CELL

    def from_afar(image):
        return np.roll(image, (reach, -reach), (0, 1))

    inner = np.s_[reach:, :-reach]
    assert np.array_equal(
        through(plan_tiles(all_cells(pixels), budget), pixels, from_afar)[inner], from_afar(pixels)[inner]
    )
    assert np.array_equal(through(plan_patches(all_cells(pixels), 256), pixels), pixels)


def test_the_paper_within_a_frame_and_between_words_is_not_cleaned():
    words = [(300 * row, 400 * column, 40, 200, cv2.FILLED) for row in range(1, 8) for column in range(1, 4)]
    pixels = blotted(2600, 2000, [(20, 20, 2550, 1950, 4), *words])
    assert sum(math.prod(tile.shape) for tile in plan_tiles(inked_cells(pixels), 4_000_000)) < 0.4 * pixels.size


def test_patches_of_bare_paper_are_left_out():
    pixels = blotted(1000, 1000, [(240, 600, 40, 40, cv2.FILLED)])
    patches = plan_patches(inked_cells(pixels), 256)
    assert len(patches) == 2 and np.array_equal(through(patches, pixels), pixels)
