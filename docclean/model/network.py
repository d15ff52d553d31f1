"""What inference needs of any system: its forward generator, and whichever other parts it has."""

from torch import Tensor, nn

from docclean.damage_kinds import KINDS
from docclean.model.architecture import Architecture
from docclean.model.baselines import DEGAN, REDNet
from docclean.model.embedder import Embedder
from docclean.model.generators import FastGenerator, Generated, ResNetGenerator
from docclean.model.recogniser import Alphabet, Recogniser
from docclean.model.unblender import Unblender


def make_generators(architecture: Architecture, lettering: bool = False) -> nn.ModuleList:
    def make() -> nn.Module:
        if architecture.generator == "fast":
            return FastGenerator(architecture.gated, lettering, architecture.experts)
        if architecture.generator == "resnet":
            return ResNetGenerator(architecture.gated)
        return REDNet() if architecture.generator == "rednet" else DEGAN()

    return nn.ModuleList(make() for _ in range(len(KINDS) if architecture.routed else 1))


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        needs_embedder = architecture.gated or architecture.routed
        self.embedder = Embedder(architecture.generator == "fast", architecture.window) if needs_embedder else None
        self.generators = make_generators(architecture, architecture.lettering)
        self.recogniser = Recogniser(Alphabet.of(architecture.characters)) if architecture.characters else None
        self.unblender = Unblender() if architecture.unblender else None

    def embed(self, noisy: Tensor) -> Tensor | None:
        return None if self.embedder is None else self.embedder(noisy)

    def classify(self, embedding: Tensor | None) -> Tensor:
        assert self.embedder is not None and embedding is not None
        return self.embedder.classify(embedding)

    def forward(self, image: Tensor, embedding: Tensor | None, route: int = 0) -> Generated:
        return self.generators[route](image, embedding)
