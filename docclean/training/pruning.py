"""Taking out the experts that training has shut, which cost time and do nothing."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from docclean.model.network import Network

IDLE = 0.02  # of the mean gate over all blocks


@torch.no_grad()
def pruned(network: Network, pages: Tensor, experts: Sequence[int]) -> Network:
    """Keep the experts that `pages` open most. An idle one among them starts afresh: open, but as yet unheard."""
    use = [gate.mean((0, 2, 3)) for gate in network(pages, network.embed(pages)).gates]
    smaller = Network(replace(network.architecture, experts=tuple(experts))).eval()
    weights, fresh = network.state_dict(), smaller.state_dict()
    for block, (shares, count) in enumerate(zip(use, experts)):
        kept, prefix = shares.topk(count).indices, f"generators.0.blocks.{block}."
        idle = shares[kept] < IDLE * torch.cat(use).mean()
        for name in ("experts.weight", "experts.bias", "gate.weight", "gate.bias", "mix.weight"):
            axis = int(name == "mix.weight")
            tensor = weights[prefix + name] = weights[prefix + name].index_select(axis, kept)
            tensor.transpose(0, axis)[idle] = fresh[prefix + name].transpose(0, axis)[idle]
        weights[prefix + "gate.weight"][idle] = 0
    smaller.load_state_dict(weights)
    return smaller
