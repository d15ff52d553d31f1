"""With no GPU: torch's fake tensors refuse, as a card would, to mix devices."""

import pytest
import torch
from torch._subclasses import FakeTensorMode

from docclean.model import parts
from docclean.model.architecture import Architecture
from docclean.model.network import Network
from docclean.training.paired import softened

ARCHITECTURES = [
    Architecture(gated=True, classifier=True, lettering=True, characters="abc", unblender=True),
    Architecture("resnet", gated=True, classifier=True),
    Architecture("rednet"),
    Architecture("degan"),
]


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=lambda architecture: architecture.generator)
def test_every_network_stays_on_the_card_of_its_input(architecture):
    with FakeTensorMode(), torch.no_grad(), torch.backends.cudnn.flags(enabled=False):
        with torch.device("cuda"):
            network, tiles = Network(architecture).eval(), torch.zeros(2, 64, 64, 3, dtype=torch.uint8)
            line, frames = torch.zeros(1, 2, 36, 48), torch.full([1], 12)
        results = [*parts.generator(network, tiles).values(), *parts.generator(network, tiles.narrow(3, 0, 1)).values()]
        if architecture.lettering:
            results += [*parts.unblender(network, tiles).values(), softened(line.narrow(1, 0, 1))]
            results += parts.recogniser(network, line, frames).values()
        assert {result.device.type for result in results} == {"cuda"}
        with pytest.raises(RuntimeError, match="device"):
            tiles + torch.zeros(3)
