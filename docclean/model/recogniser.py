"""Tesseract's line recogniser, rebuilt in torch.

For English its network is [1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c111]; other languages differ in their
sizes. With Tesseract's weights it is a critic that gradients pass through. Tuned, it takes the second look at unsure
lines, and sees the scan beside its lettering.
"""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from docclean.imaging.geometry import Box
from docclean.model.architecture import FRAME, INK_AND_PAPER, LINE_HEIGHT, LINE_WIDTH_STEP
from docclean.model.generators import zeroed

LSTM_SIZES = 48, 96, 96, 192


class Strips(NamedTuple):
    """Lines of text at the recogniser's height, padded on the right."""

    pixels: Tensor
    """(N, 1 or 2, 36, W) in [0, 1]: the lettering, then the scan if there is one."""
    frames: Tensor
    """(N,): outputs before the padding."""


class Alphabet(NamedTuple):
    spellings: dict[str, tuple[int, ...]]
    """The outputs that stand for each character."""
    blank: int
    outputs: int

    @classmethod
    def of(cls, characters: str) -> Alphabet:
        """One output for each, and then the blank."""
        return cls({letter: (code,) for code, letter in enumerate(characters)}, len(characters), len(characters) + 1)

    def can_spell(self, text: str) -> bool:
        return all(character in self.spellings for character in text)

    def spell(self, text: str) -> list[int]:
        """From the left, as it is seen."""
        right_to_left = any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)
        return [code for character in (text[::-1] if right_to_left else text) for code in self.spellings[character]]


class Recogniser(nn.Module):
    def __init__(self, alphabet: Alphabet, lstm_sizes: Sequence[int] = LSTM_SIZES, height: int = LINE_HEIGHT) -> None:
        super().__init__()
        self.alphabet, self.height = alphabet, height
        self.convolution = nn.Conv2d(1, 16, 3)
        correction = zeroed(nn.Conv2d(32, 16, 1, bias=False))
        self.beside_scan = nn.Sequential(
            nn.Conv2d(2, 32, 5, FRAME, 1), nn.ReLU(), nn.Conv2d(32, 32, 3, padding=1), nn.ReLU(), correction
        )
        # Tesseract's own first layers squeeze each frame into 48 numbers. These carry the rest past them.
        self.detail = nn.Sequential(
            nn.Conv2d(32, 192, (LINE_HEIGHT // FRAME, 3), padding=(0, 1)),
            nn.ReLU(),
            nn.Conv2d(192, 192, (1, 5), padding=(0, 2)),
            nn.ReLU(),
            zeroed(nn.Conv2d(192, 2 * 96, 1, bias=False)),
        )
        sizes = (16, *lstm_sizes)
        self.lstms = nn.ModuleList(nn.LSTM(*pair, batch_first=True) for pair in zip(sizes, sizes[1:]))
        self.output = nn.Linear(sizes[-1], alphabet.outputs)

    def forward(self, strips: Strips) -> Tensor:
        """Log-probabilities: (N, W / 3, outputs)."""
        x = F.max_pool2d(self.convolution(F.pad(strips.pixels[:, :1] * 2 - 1, (1,) * 4, value=1)), FRAME).tanh()
        early = late = x.new_zeros(())
        if strips.pixels.shape[1] == 2:
            seen = self.beside_scan[:-1](1 - strips.pixels)
            x = x + self.beside_scan[-1](seen)
            early, late = self.detail(seen)[:, :, 0].transpose(1, 2).chunk(2, 2)
        count, channels, rows, frames = x.shape
        x = self.lstms[0](x.permute(0, 3, 2, 1).reshape(-1, rows, channels))[0][:, -1].view(count, frames, -1)
        # Tesseract never saw a long margin, so the backward layer must start where each line ends.
        backwards = (strips.frames[:, None] - 1 - torch.arange(frames, device=strips.frames.device)).clamp(min=0)

        def backward(x: Tensor) -> Tensor:
            return x.gather(1, backwards.to(x.device)[..., None].expand_as(x))

        x = backward(self.lstms[2](backward(self.lstms[1](x)[0] + early))[0]) + late
        return self.output(self.lstms[3](x)[0]).float().log_softmax(-1)

    def ctc_loss(self, scores: Tensor, frames: Tensor, texts: Sequence[str], forgiving: bool = False) -> Tensor:
        """The CTC loss of each text in nats: (N,). A text too long for its frames costs nothing if `forgiving`."""
        spelled = list(map(self.alphabet.spell, texts))
        codes = torch.tensor([code for text in spelled for code in text], dtype=torch.long, device=scores.device)
        lengths = torch.tensor(list(map(len, spelled)))
        return F.ctc_loss(scores.transpose(0, 1), codes, frames, lengths, self.alphabet.blank, "none", forgiving)


def cut_strips(images: Tensor, windows: Sequence[tuple[int, Box]], height: int = LINE_HEIGHT) -> Strips:
    """Scale windows of (N, 1 or 2, H, W) images to the recogniser's height, all in one call. Gradients pass.

    Each window comes with the index of its image.
    """
    count, planes, rows, columns = images.shape
    sides = torch.tensor([(index, *box) for index, box in windows], dtype=torch.float32)
    frames = ((sides[:, 3] - sides[:, 1]) * height / (sides[:, 4] - sides[:, 2]) / FRAME).round().clamp(min=2).long()
    width = -(-FRAME * int(frames.max()) // LINE_WIDTH_STEP) * LINE_WIDTH_STEP
    index, left, top, right, bottom = sides.to(images.device).T[..., None]
    # Two samples for each pixel, either way, stand in for an antialiasing filter.
    down, across = ((torch.arange(2 * side, device=images.device) + 0.5) / 2 for side in (height, width))
    across = across / (FRAME * frames.to(images.device)[:, None])
    ys = (top + down / height * (bottom - top)).clamp(0.5, rows - 0.5) + index * rows
    xs = left + across * (right - left)
    grid = torch.stack(torch.broadcast_tensors(xs[:, None] / columns, ys[:, :, None] / (count * rows)), 3) * 2 - 1
    stacked = images.float().transpose(0, 1).reshape(1, planes, count * rows, columns)
    sampled = F.grid_sample(stacked, grid.flatten(0, 1)[None], padding_mode="border", align_corners=False)
    strips = F.avg_pool2d(sampled, 2)[0].unflatten(1, (len(windows), height)).transpose(0, 1)
    padding = (across[:, ::2] > 1)[:, None, None]
    if planes == 2:
        scan = strips[:, 1:].detach().masked_fill(padding, torch.nan)[..., ::2, ::2].flatten(1)
        ink, paper = scan.nanquantile(scan.new_tensor(INK_AND_PAPER), 1)[..., None, None]
        strips = torch.stack(
            [strips[:, 0], ((strips[:, 1] - paper) / (paper - ink).clamp(min=0.1) + 1).clamp(-0.3, 1.3)], 1
        )
    return Strips(strips.masked_fill(padding, 1), frames)
