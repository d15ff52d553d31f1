"""Cutting patches to learn from out of pages at the model's scale."""

import itertools
from collections.abc import Iterator
from random import Random

import cv2
import numpy as np

from docclean.imaging.pixels import Pixels, drop_empty_colour, to_rgb
from docclean.model.architecture import PATCH
from docclean.training.material import PAIR_SHAPE

PATCHES_PER_PAGE = 24
STRIDE = PATCH // 2
FAINTEST_HUE = 20  # grey levels between planes
PALEST_PRINT = 190  # on even paper; what is paler is grain, foxing or show-through


def inked_patches(page: Pixels, shape: tuple[int, int], random: Random) -> list[Pixels]:
    return _first(patch for patch in _shuffled(page, shape, random) if np.std(patch[::4, ::4], axis=(0, 1)).max() > 6)


def bare_paper(evened: Pixels, random: Random) -> list[Pixels]:
    """Patches with no print on them that are not plain white: real backgrounds to typeset on."""
    patches = _shuffled(evened, PAIR_SHAPE, random)
    return _first(patch for patch in patches if _is_bare(cv2.blur(to_rgb(patch), (3, 3))))


def _is_bare(patch: Pixels) -> bool:
    """Paper goes yellow or brown. Any other hue is pencil or ink."""
    red, green, blue = patch.astype(int).transpose(2, 0, 1)
    hue = np.maximum(abs(red - green) - (green - blue).clip(0), blue - green)
    return bool(PALEST_PRINT < patch.min() < 245 and hue.max() < FAINTEST_HUE)


def _shuffled(page: Pixels, shape: tuple[int, int], random: Random) -> Iterator[Pixels]:
    """The paper's grid, at a stride of 128."""
    starts = (range(0, max(have - want, 0) + 1, STRIDE) for have, want in zip(page.shape, shape))
    corners = list(itertools.product(*starts))
    return (page[y : y + shape[0], x : x + shape[1]] for y, x in random.sample(corners, len(corners)))


def _first(patches: Iterator[Pixels]) -> list[Pixels]:
    return [drop_empty_colour(patch.copy()) for patch in itertools.islice(patches, PATCHES_PER_PAGE)]
