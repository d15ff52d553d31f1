"""The optimisers of a stage: Muon for the fast networks' kernels, and Adam for the rest."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from docclean.cleaning.devices import fastest_precision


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


class Muon(torch.optim.Optimizer):
    """Jordan et al. 2024. Torch's own always works in bfloat16, which triples a step's time on a CPU that lacks it."""

    MOMENTUM, WEIGHT_DECAY = 0.95, 0.02
    NEWTON_SCHULZ = 3.4445, -4.775, 2.0315

    def __init__(self, matrices: Iterable[Tensor], rate: float) -> None:
        super().__init__(matrices, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
            mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            update = self._orthogonal(matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - self.MOMENTUM), self.MOMENTUM))
            rate = group["lr"] * max(len(matrix) / matrix.shape[1], 1) ** 0.5
            matrix.mul_(1 - group["lr"] * self.WEIGHT_DECAY).sub_(update, alpha=rate)

    def _orthogonal(self, matrix: Tensor) -> Tensor:
        if len(matrix) > matrix.shape[1]:
            return self._orthogonal(matrix.T).T
        (a, b, c), x = self.NEWTON_SCHULZ, (matrix / matrix.norm().clamp(min=1e-7)).to(fastest_precision(matrix.device))
        for _ in range(5):
            gram = x @ x.T
            x = x.addmm(gram.addmm(gram, gram, beta=b, alpha=c), x, beta=a)
        return x


class Optimiser:
    def __init__(self, named: Iterable[tuple[str, nn.Parameter]], pace: Pace) -> None:
        names = {parameter: name for name, parameter in named}
        self.parameters, self.pace = list(names), pace
        # Muon takes matrices, so it is given a flat view of each kernel.
        self.kernels = {
            p: _as_matrix(p.detach()) for p, name in names.items() if pace.muon and _is_hidden_kernel(name, p)
        }
        rest = [parameter for parameter in self.parameters if parameter not in self.kernels]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.Adam(rest, pace.adam, pace.betas, fused=True)]
        if self.kernels:
            self.parts.append(Muon(self.kernels.values(), pace.muon))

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
