"""The generators H and F. Images are (N, 3, H, W) in [0, 1], white paper is 1, and sides are multiples of 32.

The fast generator also takes one grey plane, and then gives one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from docclean.model.architecture import EXPERTS
from docclean.model.embedder import EMBEDDING
from docclean.model.planes import first_layer, last_layer, shuffled

HEAD_GAIN = 6  # lets a new head reach large outputs at the small steps of fine-tuning
WIDTHS = (64, 96, 128, 128, 128, 128, 96, 96, 64)  # of the fast generator's blocks


class Generated(NamedTuple):
    page: Tensor
    """(N, 3, H, W), not clamped."""
    gates: tuple[Tensor, ...] = ()
    """One (N, channels, h, w) for each gated block."""
    lettering: Tensor | None = None
    """(N, 1, H, W): the text alone, black on white."""
    damaged: Tensor | None = None
    """(N, 1, H/4, W/4): logits of where the input needs any change."""


def zeroed(layer: nn.Conv2d) -> nn.Conv2d:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Gate(nn.Conv2d):
    """A fully connected layer and a ReLU on the embedding. It starts with every expert on."""

    def __init__(self, experts: int) -> None:
        super().__init__(EMBEDDING, experts, 1)
        assert self.bias is not None
        nn.init.ones_(self.bias)

    def forward(self, embedding: Tensor) -> Tensor:
        return F.relu(super().forward(embedding))


class FastBlock(nn.Module):
    """A residual block whose hidden channels are the experts."""

    def __init__(self, width: int, experts: int, gated: bool) -> None:
        super().__init__()
        self.experts = nn.Conv2d(width, experts, 3, padding=1)
        self.mix = zeroed(nn.Conv2d(experts, width, 3, padding=1))
        self.gate = Gate(experts) if gated else None

    def forward(self, x: Tensor, embedding: Tensor | None, gates: list[Tensor]) -> Tensor:
        hidden = self.experts(x).relu_()
        if self.gate is not None:
            gates.append(self.gate(embedding))
            hidden = _gated(hidden, gates[-1].to(hidden.dtype))
        return self.mix(hidden).add_(x)


def _gated(hidden: Tensor, gate: Tensor) -> Tensor:
    """Torch is quicker to broadcast each gate over its cell, and OpenVINO to enlarge it."""
    if torch.compiler.is_exporting():
        return hidden * F.interpolate(gate, hidden.shape[2:])
    gate = gate.permute(0, 2, 3, 1)[:, :, None, :, None]
    cells = hidden.permute(0, 2, 3, 1).unflatten(2, (gate.shape[3], -1)).unflatten(1, (gate.shape[1], -1))
    gated = cells * gate if torch.is_grad_enabled() else cells.mul_(gate)
    return gated.flatten(3, 4).flatten(1, 2).permute(0, 3, 1, 2)


class FastGenerator(nn.Module):
    """Nine blocks in a U at 1/4, 1/8 and 1/16 scale that predict a change to the input.

    It has no normalisation, which would make a tile's result depend on the rest of the tile.
    """

    def __init__(self, gated: bool, lettering: bool = False, experts: Sequence[int] = EXPERTS) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS[:3]
        self.stem = nn.Conv2d(48, fine, 3, padding=1)
        self.blocks = nn.ModuleList(FastBlock(*sizes, gated) for sizes in zip(WIDTHS, experts, strict=True))
        self.down = nn.ModuleList([nn.Conv2d(fine, middle, 2, 2), nn.Conv2d(middle, coarse, 2, 2)])
        self.up = nn.ModuleList([nn.ConvTranspose2d(coarse, middle, 2, 2), nn.ConvTranspose2d(middle, fine, 2, 2)])
        self.erase_head = zeroed(nn.Conv2d(fine, 16, 1))
        self.page_head = zeroed(nn.Conv2d(fine, 48, 3, padding=1))
        self.lettering_head = zeroed(nn.Conv2d(fine, 16, 3, padding=1)) if lettering else None
        self.damage_head = (
            nn.Sequential(nn.Conv2d(fine, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 1, 1)) if lettering else None
        )
        self.untint_head = zeroed(nn.Conv2d(fine, 1, 1)) if lettering else None

    def forward(self, image: Tensor, embedding: Tensor | None) -> Generated:
        gates: list[Tensor] = []

        def through(x: Tensor, *blocks: int) -> Tensor:
            for block in blocks:
                x = self.blocks[block](x, embedding, gates)
            return x

        fine = through(first_layer(self.stem, F.pixel_unshuffle(1 - image, 4)), 0)
        middle = through(self.down[0](fine), 1)
        coarse = through(self.down[1](middle), 2, 3, 4, 5)
        middle = through(self.up[0](coarse).add_(middle), 6, 7)
        fine = through(self.up[1](middle).add_(fine), 8)
        # Fading an area to white is easy to predict; cancelling each speck in it by subtraction is not.
        image = image.contiguous().lerp(image.new_ones(()), shuffled(HEAD_GAIN * self.erase_head(fine)).to(image.dtype))
        page = image + shuffled(last_layer(self.page_head, fine, image.shape[1]))
        if self.lettering_head is None or self.damage_head is None or self.untint_head is None:
            return Generated(page, tuple(gates))
        if image.shape[1] == 3:
            # A coloured watermark lightens the ink under it in some planes. The darkest plane is still true.
            red, green, blue = page.split(1, 1)
            untint = F.interpolate(HEAD_GAIN * self.untint_head(fine), scale_factor=4).to(page.dtype)
            page = page.lerp(red.minimum(green).minimum(blue), untint)
            image = (image[:, :1] + image[:, 1:2] + image[:, 2:]) / 3
        lettering = image + shuffled(self.lettering_head(fine))
        return Generated(page, tuple(gates), lettering, HEAD_GAIN * self.damage_head(fine))


def _normalised(convolution: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [convolution, nn.InstanceNorm2d(convolution.out_channels), nn.ReLU()]


class ResNetGenerator(nn.Module):
    """Cycle-GAN's ResNet with nine blocks, each with one gate, as in the paper."""

    def __init__(self, gated: bool) -> None:
        super().__init__()

        def wide() -> list[nn.Module]:
            return _normalised(nn.Conv2d(256, 256, 3, padding=1, padding_mode="reflect"))

        self.encode = nn.Sequential(
            *_normalised(nn.Conv2d(3, 64, 7, padding=3, padding_mode="reflect")),
            *_normalised(nn.Conv2d(64, 128, 3, 2, 1)),
            *_normalised(nn.Conv2d(128, 256, 3, 2, 1)),
        )
        self.experts = nn.ModuleList(nn.Sequential(*wide()) for _ in range(9))
        self.mix = nn.ModuleList(nn.Sequential(*wide()[:2]) for _ in range(9))
        self.gates = nn.ModuleList(Gate(256) for _ in range(9 if gated else 0))
        self.decode = nn.Sequential(
            *_normalised(nn.ConvTranspose2d(256, 128, 3, 2, 1, 1)),
            *_normalised(nn.ConvTranspose2d(128, 64, 3, 2, 1, 1)),
            nn.Conv2d(64, 3, 7, padding=3, padding_mode="reflect"),
        )

    def forward(self, image: Tensor, embedding: Tensor | None) -> Generated:
        gates = tuple(gate(embedding) for gate in self.gates)
        x = self.encode(image * 2 - 1)
        for block, (experts, mix) in enumerate(zip(self.experts, self.mix)):
            x = x + mix(experts(x) * gates[block] if gates else experts(x))
        return Generated((torch.tanh(self.decode(x)) + 1) / 2, gates)
