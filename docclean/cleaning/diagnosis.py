"""What a network's classifier and its map of damage say of a page."""

import cv2
import numpy as np

from docclean.cleaning.runner import Results
from docclean.cleaning.tiling import WHITE
from docclean.damage_kinds import KINDS
from docclean.imaging.pixels import Pixels, to_grey

COUNTS = len(KINDS) + 2


def count_cells(tile: Pixels, made: Results) -> np.ndarray:
    """The inked cells with each kind of damage, those that need no change, and all: (COUNTS,)."""
    if (logits := made.get("kinds")) is None:
        return np.zeros(COUNTS)

    def anywhere(mask: np.ndarray) -> np.ndarray:
        return cv2.resize(mask.astype(np.float32), logits.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] > 0

    inked = anywhere(to_grey(tile[::4, ::4]) < WHITE)
    if "damaged" in made:  # stage 1 teaches each kind on its own
        present, pristine = logits > 0, ~anywhere(made["damaged"] >= 0)
    else:  # the paper's softmax picks one
        present, pristine = logits == logits.max(2, keepdims=True), np.zeros_like(inked)
    return np.dstack([present & inked, pristine & inked, inked]).sum((0, 1))


def shares(counts: np.ndarray) -> tuple[dict[str, float], float]:
    """Of the inked area: with each kind of damage, and with no need of change."""
    *kinds, pristine = (counts[:-1] / max(counts[-1], 1)).tolist()
    return dict(zip(KINDS, kinds)), pristine


def vote(logits: np.ndarray) -> np.ndarray:
    """Of one tile, by its area, on the generator for its page, where each kind of damage has its own."""
    mean = logits.mean((0, 1))
    odds = np.exp(mean - mean.max())
    return odds / odds.sum() * logits[..., 0].size
