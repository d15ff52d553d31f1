"""Copies of a network for inference: at a device's precision, and folded to one plane for grey pages."""

import copy
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from docclean.model.network import Network
from docclean.model.planes import in_colour
from docclean.model.unblender import Unblender


class Forms:
    """Each is made when it is first asked for."""

    def __init__(self, network: Network, precision: torch.dtype) -> None:
        self.network, self.precision = network, precision

    def ready(self, sent: Tensor) -> tuple[Network, Tensor]:
        """The network for these tiles of bytes, and its input."""
        image = sent.to(self.precision).div_(255)
        if self.network.architecture.generator == "fast" and sent.shape[1] == 1:
            return self.grey, image
        return self.colour, in_colour(image)

    @cached_property
    def colour(self) -> Network:
        return self._generators().to(self.precision)

    @cached_property
    def grey(self) -> Network:
        network = self._generators()
        parts: list[Any] = [network.embedder, *network.generators]
        for part in filter(None, parts):
            part.fold_to_grey()
        return network.to(self.precision)

    @cached_property
    def unblender(self) -> Unblender | None:
        return self.network.unblender and copy.deepcopy(self.network.unblender).to(self.precision)

    def _generators(self) -> Network:
        """With the embedder."""
        return copy.deepcopy(self.network, {id(self.network.recogniser): None, id(self.network.unblender): None})
