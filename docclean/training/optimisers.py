"""The optimisers of a stage: Muon for the fast networks' kernels, and Adam for the rest."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Pace:
    adam: float
    muon: float = 0
    """0 leaves the kernels to Adam."""
    betas: tuple[float, float] = (0.9, 0.99)
    clip: float = 1
    of_discriminators: Pace | None = None
    """If not the paper's."""

    @staticmethod
    def factor(progress: float) -> float:
        """A short warm-up, then level, then down to nothing over the second half, as cycle-GAN does."""
        return max(min(0.05 + progress * 30, 1, 2 * (1 - progress)), 0.01)


class Optimiser:
    def __init__(self, named: Iterable[tuple[str, nn.Parameter]], pace: Pace) -> None:
        names = {parameter: name for name, parameter in named}
        self.parameters, self.pace = list(names), pace
        # torch's Muon takes matrices only, so it is given a flat view of each kernel.
        self.kernels = {
            p: _as_matrix(p.detach()) for p, name in names.items() if pace.muon and _is_hidden_kernel(name, p)
        }
        rest = [parameter for parameter in self.parameters if parameter not in self.kernels]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.Adam(rest, pace.adam, pace.betas, fused=True)]
        if self.kernels:
            self.parts.append(torch.optim.Muon(list(self.kernels.values()), pace.muon, weight_decay=0.02))

    def step(self, loss: Tensor, progress: float) -> None:
        if not loss.requires_grad:
            return
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward(inputs=self.parameters)
        if not nn.utils.clip_grad_norm_(self.parameters, self.pace.clip).isfinite():
            return
        for kernel, matrix in self.kernels.items():
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for part, rate in zip(self.parts, (self.pace.adam, self.pace.muon)):
            part.param_groups[0]["lr"] = rate * self.pace.factor(progress)
            part.step()


def _is_hidden_kernel(name: str, parameter: Tensor) -> bool:
    """A step of Muon's size would shake a head's output, and a layer that sees an image's planes is too narrow."""
    return parameter.ndim == 4 and parameter.shape[3] > 1 and parameter.shape[1] > 3 and "head." not in name


def _as_matrix(kernel: Tensor) -> Tensor:
    """Kernels are stored channels-last, so this shares their memory."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
