"""Images as tensors: (N, 1 or 3, H, W)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def green(image: Tensor) -> Tensor:
    return image[:, 1:2] if image.shape[1] == 3 else image


def in_colour(image: Tensor) -> Tensor:
    return image.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)


def first_layer(convolution: nn.Conv2d, cells: Tensor) -> Tensor:
    """For one plane it gives what it would for three copies of it, with a third of the work."""
    weight = convolution.weight
    weight = weight if cells.shape[1] == weight.shape[1] else weight.unflatten(1, (3, -1)).sum(1)
    return F.conv2d(cells, weight, convolution.bias, convolution.stride, convolution.padding)


def last_layer(convolution: nn.Conv2d, features: Tensor, planes: int) -> Tensor:
    """For one plane it gives the green one."""
    assert convolution.bias is not None
    weight, bias = (each if planes == 3 else each.chunk(3)[1] for each in (convolution.weight, convolution.bias))
    return F.conv2d(features, weight, bias, padding=convolution.padding)


def shuffled(cells: Tensor) -> Tensor:
    """`pixel_shuffle` by 4, but several times as quick, and with each plane in one piece, which speeds what follows."""
    count, _, rows, columns = cells.shape
    return cells.unflatten(1, (-1, 4, 4)).permute(0, 1, 4, 2, 5, 3).reshape(count, -1, 4 * rows, 4 * columns)
