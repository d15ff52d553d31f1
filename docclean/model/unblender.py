"""Lifting a watermark off a page that has no other damage, by undoing the blend that put it there.

A mark darkens white paper by its `tint` and lightens black ink by its `lift`, wherever its `cover` lies. These vary far
less than the page under them, so they are easier to predict than that page, and give back shading and colour too.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from docclean.model.generators import HEAD_GAIN, FastBlock, zeroed

LEVELS = (64, 32), (64, 64), (96, 64), (96, 96)  # the width and hidden width of its blocks, from 1/4 to 1/32 scale


class Unblended(NamedTuple):
    page: Tensor
    """(N, 3, H, W), not clamped. It holds only where `marked`."""
    marked: Tensor
    """(N, 1, H/4, W/4): logits."""
    cover: Tensor
    """(N, 1, H, W): logits."""
    bare: Tensor
    """(N, 1, H, W): logits of where white paper lies under the mark."""
    tint: Tensor
    lift: Tensor
    """Both (N, 3, H/4, W/4)."""


class Unblender(nn.Module):
    def __init__(self) -> None:
        super().__init__()

        def blocks() -> nn.ModuleList:
            return nn.ModuleList(FastBlock(width, hidden, gated=False) for width, hidden in LEVELS)

        widths = [width for width, _ in LEVELS]
        self.stem = nn.Conv2d(48, widths[0], 3, padding=1)
        self.falling, self.rising = blocks(), blocks()
        self.down = nn.ModuleList(nn.Conv2d(*pair, 2, 2) for pair in zip(widths, widths[1:]))
        self.up = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, 2) for pair in zip(widths[1:], widths))
        self.head = zeroed(nn.Conv2d(widths[0], 48, 3, padding=1))  # 41 are used; oneDNN works in sixteens
        self.review = zeroed(nn.Conv2d(64, widths[0], 1))
        self.mending = FastBlock(widths[0], 32, gated=False)
        self.mending_head = zeroed(nn.Conv2d(widths[0], 64, 1))

    def forward(self, image: Tensor) -> Unblended:
        cells = F.pixel_unshuffle(image, 4)
        x = self._features(cells)
        cover, bare, marked, tint, lift, trust, _ = self.head(x).float().split([16, 16, 1, 3, 3, 2, 7], 1)
        cells = cells.float().contiguous().unflatten(1, (3, 16))
        # Where a mark lies on paper or on ink, the page itself shows its tint or lift. The network says where that is.
        tint = _agreed(1 - cells.amax(2) + tint / 4, trust[:, :1])
        lift = _agreed(cells.amin(2) + lift / 4, trust[:, 1:])
        cover = HEAD_GAIN * cover.contiguous()
        share = (cover.sigmoid() * 1.04 - 0.02).clamp(0, 1)[:, None]
        under = (cells - share * lift[:, :, None]) / (1 - share * (tint + lift).clamp(0.0, 0.8)[:, :, None])
        # A slightly wrong edge or lift shows plainly in the result, so the network has a look at that too.
        result = torch.cat([1 - under.flatten(1, 2), share[:, 0]], 1).detach()
        result = result.to(x.dtype, memory_format=torch.channels_last)
        mends = self.mending_head(self.mending(self.review(4 * result) + x, None, [])).float().contiguous()
        under = under + mends[:, :48].unflatten(1, (3, 16)) / 4
        bare = HEAD_GAIN * (bare + mends[:, 48:]) + 20 * (under.detach().amin(1).clamp(0.7, 1.0) - 0.95)
        page = under.lerp(under.new_ones(()), (bare.sigmoid() * 1.2 - 0.1).clamp(0, 1)[:, None])
        page, cover, bare = (F.pixel_shuffle(planes, 4) for planes in (page.flatten(1, 2), cover, bare))
        return Unblended(page, HEAD_GAIN * marked, cover, bare, tint, lift)

    def _features(self, cells: Tensor) -> Tensor:
        x, skips = self.stem(2 * (1 - cells).to(self.stem.weight.dtype)), []
        for level, block in enumerate(self.falling):
            skips.append(x := block(self.down[level - 1](x) if level else x, None, []))
        x = self.rising[-1](x, None, [])
        for level in reversed(range(len(self.up))):
            x = self.rising[level](self.up[level](x) + skips[level], None, [])
        return x


def _agreed(guesses: Tensor, trust: Tensor) -> Tensor:
    """The mean of the guesses within about 80 px, weighted by how far each is trusted."""
    weight = (6 * (trust / 2).tanh()).exp()
    sums = F.avg_pool2d(F.avg_pool2d(torch.cat([guesses * weight, weight], 1), 8), 5, 1, 2)
    sums = F.interpolate(sums, scale_factor=8, mode="bilinear")
    return sums[:, :3] / sums[:, 3:]
