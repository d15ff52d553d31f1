"""What inference needs of any system: its forward generator, and whichever other parts it has."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor, nn

from docclean.damage_kinds import KINDS
from docclean.model.baselines import DEGAN, REDNet
from docclean.model.embedder import Embedder
from docclean.model.generators import EXPERTS, FastGenerator, Generated, ResNetGenerator
from docclean.model.recogniser import Alphabet, Recogniser
from docclean.model.unblender import Unblender

PATCH = 256


@dataclass(frozen=True)
class Architecture:
    generator: Literal["fast", "resnet", "rednet", "degan"] = "fast"
    gated: bool = False
    classifier: bool = False
    """Whether the classifier is trained."""
    routed: bool = False
    """One generator for each kind of damage, chosen by the classifier."""
    lettering: bool = False
    """Whether the lettering plane and the map of damage are trained."""
    characters: str = ""
    """What the tuned line recogniser can spell; empty if there is none."""
    experts: tuple[int, ...] = EXPERTS
    """In each block of the fast generator."""
    unblender: bool = False
    """Whether it has one, for watermarks on pages with no other damage."""

    @property
    def works_on_patches(self) -> bool:
        return self.generator in ("resnet", "degan")

    def make_generators(self, lettering: bool = False) -> nn.ModuleList:
        def make() -> nn.Module:
            if self.generator == "fast":
                return FastGenerator(self.gated, lettering, self.experts)
            if self.generator == "resnet":
                return ResNetGenerator(self.gated)
            return REDNet() if self.generator == "rednet" else DEGAN()

        return nn.ModuleList(make() for _ in range(len(KINDS) if self.routed else 1))


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        needs_embedder = architecture.gated or architecture.routed
        self.embedder = Embedder(per_cell=architecture.generator == "fast") if needs_embedder else None
        self.generators = architecture.make_generators(architecture.lettering)
        self.recogniser = Recogniser(Alphabet.of(architecture.characters)) if architecture.characters else None
        self.unblender = Unblender() if architecture.unblender else None

    def embed(self, noisy: Tensor) -> Tensor | None:
        return None if self.embedder is None else self.embedder(noisy)

    def classify(self, embedding: Tensor | None) -> Tensor:
        assert self.embedder is not None and embedding is not None
        return self.embedder.classify(embedding)

    def forward(self, image: Tensor, embedding: Tensor | None, route: int = 0) -> Generated:
        return self.generators[route](image, embedding)
