"""What the training loop needs of an objective, and the terms that several objectives share."""

from collections.abc import Callable, Iterable
from random import Random

import torch
from torch import Tensor, nn

from docclean.model.network import Network
from docclean.training.material import Batch

Losses = dict[str, Tensor]
Sampler = Callable[[Random, float], Batch]
"""Makes a batch, given the share of the stage that is done. It holds no module, so any process can be sent it."""


class Objective(nn.Module):
    """Its own modules, if it has any, are for training only and stay out of the checkpoint."""

    def __init__(self, draw: Sampler) -> None:
        super().__init__()
        self.draw = draw
        self.discriminators = nn.ModuleDict()
        self.progress = 1.0
        """The share of its stage that is done. The loop sets it."""

    def forward(self, network: Network, batch: Batch) -> Losses:
        """Weighted terms for everything but the discriminators. Images in `batch` are floats in [0, 1] by now."""
        raise NotImplementedError

    def discriminator_losses(self) -> Losses:
        """Terms for the discriminators, on what the last call generated."""
        return {}


def clamped(image: Tensor) -> Tensor:
    """In [0, 1]. A pixel out of range is still pulled back, but never pushed further out, which would have no end."""
    excess = (image - image.clamp(0, 1)).detach()
    result = image - excess
    if result.requires_grad:
        result.register_hook(lambda gradient: gradient * (gradient * excess >= 0))
    return result


def pixel_error(made: Tensor, wanted: Tensor) -> Tensor:
    """(N,). The root, taken patch by patch, keeps hopeless patches from drowning the readable ones."""
    error = made.float() - wanted
    # Whiter than white is clamped away later, so it costs next to nothing.
    error = torch.where(((wanted == 1) & (error > 0)) | ((wanted == 0) & (error < 0)), error * 0.02, error)
    return ((error.square().mean((1, 2, 3)) + 1e-5).sqrt() + error.abs().mean((1, 2, 3))) / 2


def gate_norm(gates: Iterable[Tensor]) -> Tensor:
    """The sum over layers of each gate's L1 norm, as a mean over channels: a sum would switch every expert off."""
    return torch.stack([gate.float().abs().mean() for gate in gates]).sum()
