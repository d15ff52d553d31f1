"""The parts of a network as inference calls them. Torch runs these, and the graphs for a CPU are exported from them.

Pages go in and come out as bytes, (N, H, W, 1 or 3).
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from docclean.model.network import Network
from docclean.model.planes import green, in_colour
from docclean.model.recogniser import Strips


def classifier(network: Network, tiles: Tensor) -> dict[str, Tensor]:
    """A logit for each cell of the embedding and each kind of damage."""
    return _kinds(network, network.embed(_image(network, tiles)))


def generator(network: Network, tiles: Tensor, route: int = 0) -> dict[str, Tensor]:
    """`damaged` has a logit for each 4 px, and `kinds` is the `classifier`'s."""
    image = _image(network, tiles)
    made = network(image, embedding := network.embed(image), route)
    results = {"page": _bytes(made.page, tiles)} | _kinds(network, embedding)
    if made.lettering is not None and made.damaged is not None:
        results |= {"lettering": _bytes(made.lettering, tiles), "damaged": made.damaged[:, 0].float()}
    return results


def unblender(network: Network, tiles: Tensor) -> dict[str, Tensor]:
    assert network.unblender
    made = network.unblender(in_colour(tiles.permute(0, 3, 1, 2) / 255))
    return {
        "page": _bytes(made.page, tiles),
        "marked": _bytes(F.interpolate(made.marked.sigmoid(), scale_factor=4), tiles),
    }


def recogniser(network: Network, pixels: Tensor, frames: Tensor) -> dict[str, Tensor]:
    assert network.recogniser
    return {"scores": network.recogniser(Strips(pixels, frames))}


def _image(network: Network, tiles: Tensor) -> Tensor:
    image = tiles.permute(0, 3, 1, 2).to(next(network.generators.parameters()).dtype) / 255
    return image if network.architecture.generator == "fast" else in_colour(image)


def _kinds(network: Network, embedding: Tensor | None) -> dict[str, Tensor]:
    if network.embedder is None or embedding is None:
        return {}
    return {"kinds": network.embedder.classifier(embedding.permute(0, 2, 3, 1)).float()}


def _bytes(image: Tensor, like: Tensor) -> Tensor:
    """From [0, 1]. It is grey if `like` is."""
    image = green(image) if like.shape[3] == 1 else image
    return (image.float() * 255 + 0.5).clamp(0, 255).to(torch.uint8).permute(0, 2, 3, 1)
