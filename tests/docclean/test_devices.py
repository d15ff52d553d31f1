"""With no GPU: torch's fake tensors refuse, as a card would, to mix devices."""

import pytest
import torch
from torch._subclasses import FakeTensorMode

from docclean.cleaning.diagnosis import count_cells
from docclean.model.network import Architecture, Network
from docclean.model.planes import changed_within, grown, to_bytes
from docclean.training.paired import softened

ARCHITECTURES = [
    Architecture(gated=True, classifier=True, lettering=True, unblender=True),
    Architecture("resnet", gated=True, classifier=True),
    Architecture("rednet"),
    Architecture("degan"),
]


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=lambda architecture: architecture.generator)
def test_every_network_stays_on_the_card_of_its_input(architecture):
    with FakeTensorMode(), torch.no_grad():
        with torch.device("cuda"):
            network, sent = Network(architecture).eval(), torch.zeros(2, 3, 64, 64, dtype=torch.uint8)
        image = sent / 255
        made = network(image, embedding := network.embed(image))
        results = [to_bytes(made.page, like=sent)]
        if architecture.lettering:
            results += [changed_within(grown(made.damaged > 0), sent, results[0]), softened(made.lettering)]
            results += [count_cells(network, image, embedding, made.damaged), network.unblender(image).page]
        assert {result.device.type for result in results} == {"cuda"}
        with pytest.raises(RuntimeError, match="device"):
            image + torch.zeros(64)
