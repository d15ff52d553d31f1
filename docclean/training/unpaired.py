"""The paper's objective, from noisy patches x and clean patches y that are not pairs.

L = L_GAN(H, D_Y) + L_GAN(F, D_X) + 10 (|F(H(x, x), x) - x| + |H(F(y, x), x) - y|) + CE(C(E(x))) + 0.1 Σ |G(E(x))|
"""

from dataclasses import dataclass
from functools import partial
from random import Random

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from docclean.damage_kinds import KINDS
from docclean.model.architecture import Architecture
from docclean.model.discriminator import PatchGAN
from docclean.model.embedder import EMBEDDING
from docclean.model.network import Network, make_generators
from docclean.training.material import UNLABELLED, Batch, Material, draw_unpaired
from docclean.training.objective import Losses, Objective, clamped, gate_norm, pixel_error

CYCLE_WEIGHT, GATE_WEIGHT, HISTORY = 10, 0.1, 50
SMOOTHNESS_WEIGHT = 0.5
HARD_KIND = KINDS.index("salt_pepper")


@dataclass(frozen=True)
class Variant:
    autoencoder: bool = False
    """A decoder trains the embedder, in place of labels."""
    sequential: bool = False
    """The first half of the run sees the hard kind of damage, and the second half the others."""
    weight: float = 1
    """Of the whole objective, beside others."""


class History:
    """Half of what a discriminator sees is drawn from the last 50 generated images."""

    def __init__(self) -> None:
        self.images: list[Tensor] = []

    def mix(self, batch: Tensor) -> Tensor:
        shown = list(batch.detach())
        for index, image in enumerate(shown):
            if len(self.images) < HISTORY:
                self.images.append(image)
            elif (slot := int(torch.randint(2 * HISTORY, ()))) < HISTORY:
                shown[index], self.images[slot] = self.images[slot], image
        return torch.stack(shown)


def least_squares(scores: Tensor, target: float) -> Tensor:
    return (scores - target).square().mean()


def gradient_penalty(scores: Tensor, images: Tensor) -> Tensor:
    """R1 and R2 of Mescheder et al. A steep discriminator is fooled by a faint pattern, and teaches only that."""
    [slope] = torch.autograd.grad(scores.mean((1, 2, 3)).sum(), images, create_graph=True)
    return slope.square().sum((1, 2, 3)).mean()


def _draw(
    material: Material,
    count: int,
    side: int,
    architecture: Architecture,
    variant: Variant,
    random: Random,
    progress: float,
) -> Batch:
    labels = sorted(material.noisy)
    if variant.sequential:
        labels = [label for label in labels if (label == HARD_KIND) == (progress < 0.5)] or labels
    chosen = random.choices(labels, k=count)
    if architecture.routed:
        # The router gets a patch of each kind: batch normalisation would hide a kind that all its patches share.
        kinds = [label for label in labels if label != UNLABELLED]
        chosen = [random.choice(kinds)] * count + kinds
    # Only typeset patches come with their lettering, which is how the cycle reaches that plane.
    return draw_unpaired(material, random, chosen, side, share_of_given=0.3 if architecture.lettering else 1)


class Cycle(Objective):
    def __init__(self, material: Material, count: int, side: int, architecture: Architecture, variant: Variant) -> None:
        super().__init__(partial(_draw, material, count, side, architecture, variant))
        self.count, self.side, self.architecture, self.variant = count, side, architecture, variant
        self.backward_generators = make_generators(architecture)
        make = partial(PatchGAN, 16, normalised=False) if architecture.generator == "fast" else PatchGAN
        for route in range(len(self.backward_generators)):
            self.discriminators.update({f"{domain} {route}": make() for domain in ("clean", "noisy")})
        self.histories = {name: History() for name in self.discriminators}
        self.decoder = nn.Sequential(nn.Conv2d(EMBEDDING, 128, 1), nn.ReLU(), nn.Conv2d(128, 3 * 16, 1))
        self.shown: dict[str, tuple[Tensor, Tensor]] = {}

    def forward(self, network: Network, batch: Batch) -> Losses:
        assert batch.clean is not None and batch.kinds is not None and batch.lettering is not None
        assert batch.has_lettering is not None
        noisy, clean = batch.noisy[: self.count], batch.clean[: self.count]
        route, first = (int(batch.kinds[0].argmax()), self.count) if self.architecture.routed else (0, 0)
        backward, kinds = self.backward_generators[route], batch.kinds[first:]
        embedding = network.embed(batch.noisy[first:])  # the noisy patch gates all four passes
        cleaned, noised = network(noisy, embedding, route), backward(clean, embedding)
        fake_clean, fake_noisy = clamped(cleaned.page.float()), clamped(noised.page.float())
        noisy_again, clean_again = backward(fake_clean, embedding), network(fake_noisy, embedding, route)
        self.shown = {f"clean {route}": (clean, fake_clean), f"noisy {route}": (noisy, fake_noisy)}
        cycle = F.l1_loss(clamped(noisy_again.page.float()), noisy) + F.l1_loss(
            clamped(clean_again.page.float()), clean
        )
        fooling = [least_squares(self.discriminators[name](fake), 1) for name, (_, fake) in self.shown.items()]
        losses = {"adversarial": fooling[0] + fooling[1], "cycle": CYCLE_WEIGHT * self._easing() * cycle}
        if clean_again.lettering is not None:
            error = pixel_error(clean_again.lettering, batch.lettering) * batch.has_lettering
            losses["lettering cycle"] = CYCLE_WEIGHT * error.mean()
        if self.architecture.gated:
            # The fast generator's blocks start silent, so the full weight closes their gates before they learn.
            weight = GATE_WEIGHT * (self._easing() / 20 if self.architecture.generator == "fast" else 1)
            losses["gate norm"] = weight * (gate_norm(cleaned.gates) + gate_norm(noised.gates))
        if self.architecture.classifier and kinds.any():
            losses["classifier"] = F.cross_entropy(network.classify(embedding).float(), kinds)
        if self.variant.autoencoder:
            sketch = F.pixel_shuffle(self.decoder(embedding), 4).float()
            losses["autoencoder"] = CYCLE_WEIGHT * F.l1_loss(
                sketch, F.avg_pool2d(1 - noisy, self.side // sketch.shape[2])
            )
        return {name: self.variant.weight * loss for name, loss in losses.items()}

    def _easing(self) -> float:
        """A new fast generator is the identity, and the cycle loss at full weight would hold it there."""
        is_new = self.architecture.generator == "fast" and not self.architecture.lettering
        return 0.1 + 0.3 * self.progress if is_new else 1

    def discriminator_losses(self) -> Losses:
        verdicts, slopes = [], []
        for name, (true, fake) in self.shown.items():
            images = torch.cat([true, self.histories[name].mix(fake)])
            scores = self.discriminators[name](images.requires_grad_(self.architecture.generator == "fast"))
            verdicts.append(least_squares(scores[: len(true)], 1) + least_squares(scores[len(true) :], 0))
            if images.requires_grad:
                slopes.append(gradient_penalty(scores, images))
        losses = {"discriminator": torch.stack(verdicts).mean()}
        return losses | ({"gradient penalty": SMOOTHNESS_WEIGHT * torch.stack(slopes).sum()} if slopes else {})
