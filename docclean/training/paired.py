"""Objectives that know the answer: pages that we damaged ourselves, and lines whose words are known."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from docclean.cleaning.restorer import SOFTENING
from docclean.model.architecture import window_around
from docclean.model.discriminator import PatchGAN
from docclean.model.network import Network
from docclean.model.recogniser import Recogniser, Strips, cut_strips
from docclean.text import Word
from docclean.training.material import Batch, Material, draw_blends, draw_lines, draw_pairs, draw_watermarked
from docclean.training.objective import Losses, Objective, clamped, gate_norm, pixel_error


def _strips(recogniser: Recogniser, images: Tensor, phrases: Sequence[tuple[int, Word]]) -> tuple[Strips, list[str]]:
    """Those phrases that the recogniser can spell, with margins that vary."""
    phrases = [(index, phrase) for index, phrase in phrases if recogniser.alphabet.can_spell(phrase.text)]
    if not phrases:
        return Strips(images.new_zeros(0, images.shape[1], recogniser.height, 0), torch.zeros(0, dtype=torch.long)), []
    margins = torch.rand(len(phrases), 2).tolist()
    windows = [(index, window_around(phrase.box, *margin)) for (index, phrase), margin in zip(phrases, margins)]
    return cut_strips(images, windows, recogniser.height), [phrase.text for _, phrase in phrases]


def misreading(recogniser: Recogniser, parts: Sequence[tuple[Tensor, Sequence[tuple[int, Word]]]]) -> Tensor:
    """The mean CTC loss for a character, over images with their phrases.

    Its logarithm bounds the pull of a hopeless or mislabelled line.
    """
    strips, texts = zip(*(_strips(recogniser, images, phrases) for images, phrases in parts))
    if not any(texts):
        return torch.zeros((), device=recogniser.output.weight.device)
    width = max(part.pixels.shape[3] for part in strips)
    pixels = torch.cat(
        [F.pad(part.pixels, (0, width - part.pixels.shape[3]), value=1) for part in strips if len(part.frames)]
    )
    frames = torch.cat([part.frames for part in strips])
    nats = recogniser.ctc_loss(recogniser(Strips(pixels, frames)), frames, list(chain(*texts)), forgiving=True)
    return torch.log1p(nats / 8).mean() * 8 / 15


class Critics(nn.ModuleList):
    """Tesseract's recognisers for the languages of a run, frozen. One, drawn at random, judges each batch."""

    def forward(self, lettering: Tensor, phrases: Sequence[tuple[int, Word]]) -> Tensor:
        critic = self[int(torch.randint(len(self), ()))]
        assert isinstance(critic, Recogniser)
        return misreading(critic, [(softened(lettering), phrases)])


def softened(lettering: Tensor) -> Tensor:
    """What Tesseract is shown."""
    taps = torch.exp(-0.5 * (torch.arange(-2, 3, device=lettering.device) / SOFTENING) ** 2)
    taps, padded = taps / taps.sum(), F.pad(clamped(lettering.float()), (2,) * 4, "replicate")
    return (padded.unfold(3, 5, 1) @ taps).float().unfold(2, 5, 1) @ taps


class SyntheticPairs(Objective):
    """Stage 1. Tesseract's recogniser, frozen, says which errors in the lettering matter."""

    def __init__(self, material: Material, count: int, critics: Critics) -> None:
        super().__init__(partial(draw_pairs, material, count))
        self.critics = critics

    def forward(self, network: Network, batch: Batch) -> Losses:
        assert batch.clean is not None and batch.lettering is not None and batch.kinds is not None
        assert batch.has_lettering is not None
        embedding = network.embed(batch.noisy)
        made = network(batch.noisy, embedding)
        changed = F.max_pool2d((batch.noisy - batch.clean).abs().amax(1, keepdim=True), 4) > 3 / 255
        return {
            "page": pixel_error(made.page, batch.clean).mean(),
            "lettering": (pixel_error(made.lettering, batch.lettering) * batch.has_lettering).mean(),
            "damage map": 0.1 * F.binary_cross_entropy_with_logits(made.damaged.float(), changed.float()),
            "kind": 0.15 * F.binary_cross_entropy_with_logits(network.classify(embedding).float(), batch.kinds),
            "gates": 1e-5 * gate_norm(made.gates),
            "misreading": 0.1 * self.critics(made.lettering, batch.phrases[: len(batch.noisy)]),
        }


class RealLines(Objective):
    """The critic alone, on lines of real scans."""

    def __init__(self, material: Material, count: int, critics: Critics) -> None:
        super().__init__(partial(draw_lines, material, count))
        self.critics = critics

    def forward(self, network: Network, batch: Batch) -> Losses:
        lettering = network(batch.noisy, network.embed(batch.noisy)).lettering
        return {"real misreading": 0.15 * self.critics(lettering, batch.phrases)}


class SecondLook(Objective):
    """Stage 3. The cleaner stands still while the recogniser learns to read its lettering beside the scan."""

    def __init__(self, material: Material, count: int, real: bool) -> None:
        super().__init__(
            partial(draw_lines, material, count) if real else partial(draw_pairs, material, count, harsh=True)
        )
        self.real = real
        # Cleaning a line costs more than learning from it, so each is shown several times.
        self.recent: deque[tuple[Tensor, list[tuple[int, Word]]]] = deque(maxlen=300)

    def forward(self, network: Network, batch: Batch) -> Losses:
        assert network.recogniser
        with torch.no_grad():
            lettering = softened(network(batch.noisy, network.embed(batch.noisy)).lettering)
        planes = torch.cat([lettering.float(), batch.noisy.mean(1, keepdim=True)], 1)
        self.recent.append((planes.half(), [*batch.phrases, *batch.scraps]))
        loss = misreading(network.recogniser, [self.recent[n] for n in torch.randperm(len(self.recent))[:4].tolist()])
        return {"real second look" if self.real else "second look": loss}


class Blends(Objective):
    """Stage 4. The unblender alone learns, from the cover, tint and lift of watermarks that we laid."""

    def __init__(self, material: Material, count: int) -> None:
        super().__init__(partial(draw_blends, material, count))

    def forward(self, network: Network, batch: Batch) -> Losses:
        assert network.unblender and batch.clean is not None and batch.cover is not None and batch.blend is not None
        made, entropy = network.unblender(batch.noisy), F.binary_cross_entropy_with_logits
        share = F.avg_pool2d(batch.cover, 4)
        marked = (share > 0).float()
        near = F.interpolate((F.avg_pool2d(marked, 5, 1, 2) > 0).float(), scale_factor=4)
        clean = batch.clean.contiguous()
        blend = torch.cat([made.tint, made.lift], 1) - batch.blend.view(-1, 6, 1, 1)
        error = (clamped(made.page) - clean).abs()
        return {
            "marked": entropy(made.marked, marked),
            "cover": entropy(made.cover, batch.cover, near + 0.1),
            "bare": 0.5 * entropy(made.bare, (clean.amin(1, keepdim=True) == 1).float(), near),
            "blend": 2 * (blend.abs() * share).mean(),
            "unblended": (near * error * (20 + 60 * error)).mean(),
        }


class WatermarkedPairs(Objective):
    """REDNet's objective: the mean squared error."""

    def __init__(self, material: Material, count: int, side: int) -> None:
        super().__init__(partial(draw_watermarked, material, count, side))

    def forward(self, network: Network, batch: Batch) -> Losses:
        assert batch.clean is not None
        return {"squared error": F.mse_loss(network(batch.noisy, None).page.float(), batch.clean)}


class ConditionalGAN(WatermarkedPairs):
    """DE-GAN's objective on grey patches: a discriminator that sees the noisy patch too, and a heavy log loss."""

    def __init__(self, material: Material, count: int, side: int) -> None:
        super().__init__(material, count, side)
        self.discriminators["pairs"] = PatchGAN(32, planes=2)

    def forward(self, network: Network, batch: Batch) -> Losses:
        assert batch.clean is not None
        noisy, clean = batch.noisy.mean(1, keepdim=True), batch.clean.mean(1, keepdim=True)
        made = network(batch.noisy, None).page[:, :1].clamp(1e-5, 1 - 1e-5)
        self.true_pair, self.made_pair = torch.cat([noisy, clean], 1), torch.cat([noisy, made], 1)
        return {
            "adversarial": F.softplus(-self.discriminators["pairs"](self.made_pair)).mean(),
            "log loss": 100 * F.binary_cross_entropy_with_logits(made.logit(), clean),
        }

    def discriminator_losses(self) -> Losses:
        true, made = self.discriminators["pairs"](self.true_pair), self.discriminators["pairs"](self.made_pair.detach())
        return {"discriminator": (F.softplus(-true).mean() + F.softplus(made).mean()) / 2}
