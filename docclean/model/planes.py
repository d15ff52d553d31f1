"""Images as tensors, (N, 1 or 3, H, W), and their way to a device and back. They travel as bytes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from docclean.imaging.pixels import Pixels


def send(tiles: list[Pixels], device: torch.device) -> Tensor:
    host = torch.empty((len(tiles), *tiles[0].shape), dtype=torch.uint8, pin_memory=device.type == "cuda")
    np.stack(tiles, out=host.numpy())
    return host.to(device, non_blocking=True).view(*host.shape[:3], -1).permute(0, 3, 1, 2)


def to_host(planes: Tensor, wait: bool) -> Tensor:
    """(N, H, W, planes)"""
    return planes.permute(0, 2, 3, 1).contiguous().to("cpu", non_blocking=not wait)


def to_bytes(image: Tensor, like: Tensor | None = None) -> Tensor:
    """From [0, 1], with as many planes as `like`."""
    image = green(image) if like is not None and like.shape[1] == 1 else image
    return image.to(torch.float32, copy=True).mul_(255).add_(0.5).clamp_(0, 255).byte()


def green(image: Tensor) -> Tensor:
    return image[:, 1:2] if image.shape[1] == 3 else image


def in_colour(image: Tensor) -> Tensor:
    return image.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)


def shuffled(cells: Tensor) -> Tensor:
    """`pixel_shuffle` by 4, but several times as quick, and with each plane in one piece, which speeds what follows."""
    count, _, rows, columns = cells.shape
    return cells.unflatten(1, (-1, 4, 4)).permute(0, 1, 4, 2, 5, 3).reshape(count, -1, 4 * rows, 4 * columns)


def changed_within(cells: Tensor, given: Tensor, made: Tensor) -> Tensor:
    """The bytes of `made` in the marked cells of 4 x 4, and of `given` elsewhere. `where` takes ten times as long."""
    mask, given = cells.repeat_interleave(4, 3).repeat_interleave(4, 2).view(torch.uint8), given.contiguous()
    return (made ^ given).mul_(mask).bitwise_xor_(given)


def grown(mask: Tensor) -> Tensor:
    """By one pixel on every side. Max-pooling a single plane takes far longer."""
    mask = F.pad(mask, (1,) * 4)
    mask = mask[..., :-2] | mask[..., 1:-1] | mask[..., 2:]
    return mask[..., :-2, :] | mask[..., 1:-1, :] | mask[..., 2:, :]
