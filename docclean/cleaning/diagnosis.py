"""What a network's classifier and its map of damage say of a page."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from docclean.cleaning.tiling import WHITE
from docclean.damage_kinds import KINDS
from docclean.model.network import Network
from docclean.model.planes import green

COUNTS = len(KINDS) + 2


class Diagnosis(NamedTuple):
    """Shares of the inked area."""

    damage: dict[str, float]
    pristine: float

    @classmethod
    def of(cls, counts: np.ndarray) -> Diagnosis:
        *kinds, pristine = (counts[:-1] / max(counts[-1], 1)).tolist()
        return cls(dict(zip(KINDS, kinds)), pristine)


def count_cells(network: Network, image: Tensor, embedding: Tensor | None, damaged: Tensor | None) -> Tensor:
    """For each tile, the inked cells with each kind of damage, those that need no change, and all: (N, COUNTS)."""
    if embedding is None or network.embedder is None:
        return torch.zeros(len(image), COUNTS)
    logits = network.embedder.classifier(embedding.permute(0, 2, 3, 1).float())
    # Stage 1 teaches each kind on its own; the paper's softmax picks one.
    present = logits > 0 if network.architecture.lettering else logits == logits.amax(3, keepdim=True)

    def most(plane: Tensor) -> Tensor:
        return F.adaptive_max_pool2d(plane, embedding.shape[2:]).permute(0, 2, 3, 1)

    inked = most(-green(image)[..., ::4, ::4]) > -WHITE / 255
    pristine = torch.zeros_like(inked) if damaged is None else most(damaged) < 0
    return torch.cat([present & inked, pristine & inked, inked], 3).sum((1, 2))


def route(tiles: Iterable[tuple[Network, Tensor]]) -> int:
    """The generator for a page, where each kind of damage has its own. Tiles vote by their area."""
    votes = sum(net.classify(net.embed(image)).float().softmax(1) * image[0, 0].numel() for net, image in tiles)
    return int(torch.as_tensor(votes).argmax())
