"""Convolutions in 8-bit integers, which a CPU does twice as fast as in bfloat16."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# Without VNNI, a CPU adds two products in 16 bits, which full 8-bit weights would overflow.
WEIGHT_LEVELS = 63

Levels = tuple[Tensor, float, int]
"""Bytes, the size of their step, and the byte that stands for 0."""


class Int8Convolution(nn.Module):
    """Floats in and out. Each input is scaled by its own range, so no checkpoint needs calibrating."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        weight = layer.weight.detach().float().contiguous()
        self.steps = weight.abs().amax((1, 2, 3)).clamp(min=1e-9) / WEIGHT_LEVELS
        self.offsets = torch.zeros(len(weight), dtype=torch.long)
        self.bias = None if layer.bias is None else layer.bias.detach().float()
        self.geometry = layer.stride, layer.padding, layer.dilation, layer.groups
        levels = (weight / self.steps.view(-1, 1, 1, 1)).round().to(torch.int8)
        self.packed = torch.ops.onednn.qconv_prepack(levels, self.steps, 1.0, 128, *self.geometry, None)

    def forward(self, x: Tensor, activation: str = "none", levels: Levels | None = None) -> Tensor:
        weights = self.packed, self.steps, self.offsets, self.bias
        return torch.ops.onednn.qconv2d_pointwise(
            *(levels or _to_levels(x)), *weights, *self.geometry, 1.0, 0, x.dtype, activation, [], ""
        )


def rectified(layer: nn.Module, x: Tensor) -> Tensor:
    """The ReLU of any layer. In int8 it costs nothing."""
    return layer(x, "relu") if isinstance(layer, Int8Convolution) else layer(x).relu_()


def side_by_side(layers: Sequence[nn.Module], x: Tensor) -> list[Tensor]:
    """The outputs of like layers for one input, which in int8 is rounded only once."""
    shared = {"levels": _to_levels(x)} if isinstance(layers[0], Int8Convolution) else {}
    return [layer(x, **shared) for layer in layers]


def _to_levels(x: Tensor) -> Levels:
    low, high = map(float, x.permute(0, 2, 3, 1).aminmax())
    step, zero = max(high, -low, 1e-6) / 127, 128 * (low < 0)
    # Torch converts to signed bytes five times as fast as to unsigned ones.
    levels = x.mul(1 / step).round_().to(torch.int8).view(torch.uint8)
    return levels.bitwise_xor_(zero) if zero else levels, step, zero


def quantise(module: nn.Module) -> None:
    """Swap every 3 x 3 convolution. The smaller ones cost less than rounding their inputs would."""
    for name, child in module.named_children():
        if isinstance(child, nn.Conv2d) and child.kernel_size == (3, 3):
            setattr(module, name, Int8Convolution(child))
        else:
            quantise(child)
