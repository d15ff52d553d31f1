"""Tesseract's English line recogniser, rebuilt in torch.

Its network is [1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c111]. With Tesseract's weights it is a critic that
gradients pass through. Tuned, it takes the second look at unsure lines, and sees the scan beside its lettering.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from docclean.imaging.geometry import Box
from docclean.model.generators import zeroed

HEIGHT = 36
FRAME = 3  # pixels for each output


class Strips(NamedTuple):
    """Lines of text at the recogniser's height, padded on the right."""

    pixels: Tensor
    """(N, 1 or 2, 36, W) in [0, 1]: the lettering, then the scan if there is one."""
    frames: Tensor
    """(N,): outputs before the padding."""


class Recogniser(nn.Module):
    def __init__(self, characters: str) -> None:
        super().__init__()
        self.characters = characters
        self.codes = {character: code for code, character in enumerate(characters)}
        self.blank = len(characters)
        self.convolution = nn.Conv2d(1, 16, 3)
        correction = zeroed(nn.Conv2d(32, 16, 1, bias=False))
        self.beside_scan = nn.Sequential(
            nn.Conv2d(2, 32, 5, FRAME, 1), nn.ReLU(), nn.Conv2d(32, 32, 3, padding=1), nn.ReLU(), correction
        )
        # Tesseract's own first layers squeeze each frame into 48 numbers. These carry the rest past them.
        self.detail = nn.Sequential(
            nn.Conv2d(32, 192, (HEIGHT // FRAME, 3), padding=(0, 1)),
            nn.ReLU(),
            nn.Conv2d(192, 192, (1, 5), padding=(0, 2)),
            nn.ReLU(),
            zeroed(nn.Conv2d(192, 2 * 96, 1, bias=False)),
        )
        sizes = (16, 48, 96, 96, 192)
        self.lstms = nn.ModuleList(nn.LSTM(*pair, batch_first=True) for pair in zip(sizes, sizes[1:]))
        self.output = nn.Linear(sizes[-1], len(characters) + 1)

    def forward(self, strips: Strips) -> Tensor:
        """Log-probabilities: (N, W / 3, characters + 1)."""
        x = F.max_pool2d(self.convolution(F.pad(strips.pixels[:, :1] * 2 - 1, (1,) * 4, value=1)), FRAME).tanh()
        early = late = x.new_zeros(())
        if strips.pixels.shape[1] == 2:
            seen = self.beside_scan[:-1](1 - strips.pixels)
            x = x + self.beside_scan[-1](seen)
            early, late = self.detail(seen)[:, :, 0].transpose(1, 2).chunk(2, 2)
        count, channels, rows, frames = x.shape
        x = self.lstms[0](x.permute(0, 3, 2, 1).reshape(-1, rows, channels))[0][:, -1].view(count, frames, -1)
        # Tesseract never saw a long margin, so the backward layer must start where each line ends.
        backwards = ((strips.frames[:, None] - 1 - torch.arange(frames)) % frames).to(x.device)[..., None]
        x = (self.lstms[1](x)[0] + early).take_along_dim(backwards, 1)
        x = self.lstms[2](x)[0].take_along_dim(backwards, 1) + late
        return self.output(self.lstms[3](x)[0]).float().log_softmax(-1)

    def can_spell(self, text: str) -> bool:
        return all(character in self.codes for character in text)

    def ctc_loss(self, scores: Tensor, frames: Tensor, texts: Sequence[str], forgiving: bool = False) -> Tensor:
        """The CTC loss of each text in nats: (N,). A text too long for its frames costs nothing if `forgiving`."""
        lengths = torch.tensor([len(text) for text in texts])
        codes = torch.tensor([self.codes[letter] for letter in "".join(texts)], dtype=torch.long, device=scores.device)
        return F.ctc_loss(scores.transpose(0, 1), codes, frames, lengths, self.blank, "none", forgiving)


def window_around(box: Box, above: float = 0.5, below: float = 0.5) -> Box:
    """A line's box with the margins that Tesseract gives it. Training varies `above` and `below` from 0 to 1."""
    left, top, right, bottom = box
    tall = max(bottom - top, 18)
    return left - 5, bottom - tall * (1.03 + 0.2 * above) - 2, right + 6, bottom + tall * (0.03 + 0.24 * below) + 2


def cut_strips(planes: Sequence[Tensor], windows: Sequence[Box]) -> Strips:
    """Scale one window of each (1 or 2, H, W) image to the recogniser's height. Gradients pass."""
    strips = []
    for plane, window in zip(planes, windows):
        left, top, right, bottom = (round(side) for side in window)
        part = plane[None, :, max(top, 0) : bottom, max(left, 0) : right]
        part = part / 255 if part.dtype == torch.uint8 else part.float()
        margins = max(-left, 0), max(right - plane.shape[2], 0), max(-top, 0), max(bottom - plane.shape[1], 0)
        size = HEIGHT, FRAME * max(round((right - left) * HEIGHT / (bottom - top) / FRAME), 2)
        strip = F.interpolate(F.pad(part, margins, "replicate"), size, mode="bilinear", antialias=True)[0]
        if len(strip) == 2:
            ink, paper = strip[1, ::2, ::2].quantile(strip.new_tensor([0.02, 0.8]))
            strip = torch.stack([strip[0], ((strip[1] - paper) / (paper - ink).clamp(min=0.1) + 1).clamp(-0.3, 1.3)])
        strips.append(strip)
    width = -(-max(strip.shape[2] for strip in strips) // 48) * 48  # few distinct sizes keep kernels cached
    padded = [F.pad(strip, (0, width - strip.shape[2]), value=1) for strip in strips]
    return Strips(torch.stack(padded), torch.tensor([strip.shape[2] // FRAME for strip in strips]))
