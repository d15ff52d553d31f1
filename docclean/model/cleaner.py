"""Running a network over whole pages."""

import copy
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional as F

from docclean.damage_kinds import KINDS
from docclean.model.checkpoint import Checkpoint
from docclean.model.devices import choose_device, fastest_precision, int8_is_fastest
from docclean.model.int8 import quantise
from docclean.model.network import PATCH, Network
from docclean.model.tiling import WHITE, Tile, plan_patches, plan_tiles
from docclean.pages.measure import measure_text, working_scale
from docclean.pages.pixels import Pixels, from_pillow, rescale, resize, to_grey

TILE_PIXELS = {"cpu": 4_000_000, "cuda": 10_000_000}
BATCH_PIXELS = {"cpu": 0, "cuda": 80_000_000}  # a CPU gains nothing from batches, and its sums would vary with them
SOFTENING = 1.0  # Tesseract trusts a crisp glyph too much, even a wrong one
SURELY_DAMAGED = 2.0  # a logit: at even odds, charts and shaded boxes would be retouched


@dataclass
class Restoration:
    """The network's view of one page, at the size it was given."""

    page: Pixels
    lettering: Pixels
    """What Tesseract should read. For a network with no lettering plane, the restored page in grey."""
    damage: dict[str, float] = field(default_factory=dict)
    """For each kind, the share of the inked area that has it. Empty without a classifier."""


class _Job(NamedTuple):
    page: int
    tile: Tile


class Cleaner:
    def __init__(self, network: Network, device: str = "auto", precision: torch.dtype | None = None) -> None:
        """Without a `precision`, the fastest that the device has. `network` is left as it is."""
        self.device = choose_device(device)
        self.precision = precision or fastest_precision(self.device)
        self.architecture = network.architecture
        is_fast = self.architecture.generator == "fast"
        in_int8 = is_fast and not precision and int8_is_fastest(self.device)
        self.network = self._for_inference(network, in_int8)
        self._grey_network = self._for_inference(network, in_int8, grey=True) if is_fast else None
        self._one_at_a_time = threading.Lock()
        self.tile_pixels, self.batch_pixels = TILE_PIXELS[self.device.type], BATCH_PIXELS[self.device.type]

    def _for_inference(self, network: Network, in_int8: bool, grey: bool = False) -> Network:
        network = copy.deepcopy(network).eval().to(self.device)
        for part in filter(None, (network.embedder, *network.generators)):
            if grey:
                part.fold_to_grey()
            if in_int8:
                quantise(part)
            part.to(self.precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return network

    @classmethod
    def load(cls, model: str | Path = "default", device: str = "auto") -> "Cleaner":
        return cls(Checkpoint.load(model).network, device)

    def __call__(self, pages: Iterable[Image.Image]) -> list[Image.Image]:
        """Restore pages of any mode and resolution. Each comes back at its own size, in mode L or RGB."""
        if isinstance(pages, Image.Image):
            raise TypeError("A cleaner takes a list of pages: write cleaner([page]).")
        arrays = (from_pillow(ImageOps.exif_transpose(page)) for page in pages)
        return [Image.fromarray(page) for page in self.clean(arrays)]

    def clean(self, pages: Iterable[Pixels]) -> Iterator[Pixels]:
        """Restore pages of any resolution, a bounded group at a time."""
        group: list[tuple[Pixels, Pixels]] = []

        def finish() -> Iterator[Pixels]:
            for (original, scaled), result in zip(group, self.restore([scaled for _, scaled in group])):
                yield at_original_size(original, scaled, result.page)
            group.clear()

        for page in pages:
            text = measure_text(page)
            page = ~page if text.negative else page
            group.append((page, rescale(page, working_scale(text.em, page.shape))))
            if sum(scaled.shape[0] * scaled.shape[1] for _, scaled in group) >= self.batch_pixels:
                yield from finish()
        yield from finish()

    def restore(self, pages: Sequence[Pixels]) -> list[Restoration]:
        """Run the network on pages whose text is already at the model's scale."""
        while True:
            try:
                with self._one_at_a_time:
                    return self._restore(pages)
            except torch.OutOfMemoryError:
                if self.batch_pixels > self.tile_pixels:
                    self.batch_pixels //= 2
                elif self.tile_pixels > 500_000:
                    self.batch_pixels = self.tile_pixels = self.tile_pixels // 2
                else:
                    raise

    @torch.inference_mode()
    def _restore(self, pages: Sequence[Pixels]) -> list[Restoration]:
        # Tiles leave out only white paper and the lone specks on it.
        restored = [cv2.max(page, cv2.threshold(page, WHITE - 1, 255, cv2.THRESH_BINARY_INV)[1]) for page in pages]
        lettering = [np.full(page.shape[:2], 255, np.uint8) for page in pages]
        found = np.zeros((len(pages), len(KINDS) + 1))
        running = (self._start(pages, jobs, route) for jobs, route in self._batches(pages))
        for jobs, planes, kinds in _one_behind(running):
            for (number, tile), plane, counts in zip(jobs, planes.numpy(), kinds.numpy()):
                plane = plane[tile.kept_within]
                restored[number][tile.kept] = plane[..., :3] if pages[number].ndim == 3 else plane[..., 0]
                lettering[number][tile.kept] = plane[..., -1]
                found[number] += counts
        return list(map(self._finish, pages, restored, lettering, found))

    def _finish(self, given: Pixels, page: Pixels, lettering: Pixels, counts: np.ndarray) -> Restoration:
        damage = dict(zip(KINDS, (counts[:-1] / max(counts[-1], 1)).tolist())) if self.architecture.classifier else {}
        if not self.architecture.lettering:
            return Restoration(page, to_grey(page), damage)
        if damage["salt_pepper"] > 0.1:
            # Dense specks leave faint traces. Those that the network lightened, and that stand alone, go too.
            trace = cv2.threshold(cv2.subtract(page, given), 40, 255, cv2.THRESH_BINARY)[1]
            alone = cv2.threshold(cv2.medianBlur(page, 3), WHITE, 255, cv2.THRESH_BINARY)[1]
            page = page | (trace & alone)
        return Restoration(page, cv2.GaussianBlur(lettering, (0, 0), SOFTENING), damage)

    def _batches(self, pages: Sequence[Pixels]) -> Iterator[tuple[list[_Job], int]]:
        """Tiles of one size and route, from any page."""
        alike: dict[tuple[int, int, int, int], list[_Job]] = defaultdict(list)
        for number, page in enumerate(pages):
            patchwise = self.architecture.works_on_patches
            tiles = plan_patches(page.shape, PATCH) if patchwise else plan_tiles(page, self.tile_pixels)
            route = self._route(page, tiles)
            for tile in tiles:
                alike[*tile.shape, page.ndim, route].append(_Job(number, tile))
        for (height, width, _, route), jobs in alike.items():
            # The patch networks hold far more activations for each pixel.
            size = max(self.batch_pixels // (height * width * (1 if self.architecture.generator == "fast" else 16)), 1)
            for start in range(0, len(jobs), size):
                yield jobs[start : start + size], route

    def _route(self, page: Pixels, tiles: list[Tile]) -> int:
        if not self.architecture.routed or not tiles:
            return 0
        votes = sum(
            network.classify(network.embed(image)).float().softmax(1) * image[0, 0].numel()
            for network, image in (self._ready(self._send([tile.cut(page)])) for tile in tiles)
        )
        return int(torch.as_tensor(votes).argmax())

    def _send(self, tiles: list[Pixels]) -> Tensor:
        """Bytes go to the device, and become floats there: (N, 1 or 3, H, W)."""
        host = torch.empty((len(tiles), *tiles[0].shape), dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        np.stack(tiles, out=host.numpy())
        return host.to(self.device, non_blocking=True).view(*host.shape[:3], -1).permute(0, 3, 1, 2)

    def _ready(self, sent: Tensor) -> tuple[Network, Tensor]:
        """The network for these tiles, and its input."""
        image = sent.to(self.precision).div_(255)
        if self._grey_network and sent.shape[1] == 1:
            return self._grey_network, image
        return self.network, image.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)

    def _start(self, pages: Sequence[Pixels], jobs: list[_Job], route: int) -> "_Running":
        sent = self._send([job.tile.cut(pages[job.page]) for job in jobs])
        network, image = self._ready(sent)
        embedding = network.embed(image)
        output = network(image, embedding, route)
        page = _to_bytes(output.page if sent.shape[1] == 3 else _green(output.page))
        if output.lettering is not None:
            # Where the network sees no damage, the page keeps its own pixels exactly.
            damaged = F.interpolate(_grown(output.damaged > SURELY_DAMAGED).byte(), scale_factor=4)
            page = torch.cat([torch.where(damaged.bool(), page, sent), _to_bytes(output.lettering)], 1)
        planes, kinds = page.permute(0, 2, 3, 1), self._count_damage(image, embedding)
        done = torch.cuda.Event() if self.device.type == "cuda" else None
        running = _Running(jobs, planes.to("cpu", non_blocking=True), kinds.to("cpu", non_blocking=True), done)
        if done:
            done.record(torch.cuda.current_stream(self.device))
        return running

    def _count_damage(self, image: Tensor, embedding: Tensor | None) -> Tensor:
        """For each tile, the inked cells with each kind of damage, then all inked cells: (N, 5)."""
        if embedding is None or self.network.embedder is None:
            return torch.zeros(len(image), len(KINDS) + 1)
        logits = self.network.embedder.classifier(embedding.permute(0, 2, 3, 1))
        # Stage 1 teaches each kind on its own; the paper's softmax picks one.
        present = logits > 0 if self.architecture.lettering else logits == logits.amax(3, keepdim=True)
        inked = (
            F.adaptive_max_pool2d(-_green(image)[..., ::4, ::4], embedding.shape[2:]).permute(0, 2, 3, 1) > -WHITE / 255
        )
        return torch.cat([present & inked, inked], 3).sum((1, 2))


class _Running(NamedTuple):
    jobs: list[_Job]
    planes: Tensor
    kinds: Tensor
    done: torch.cuda.Event | None


def _one_behind(batches: Iterator[_Running]) -> Iterator[tuple[list[_Job], Tensor, Tensor]]:
    """Start the next batch before waiting for this one, so that the host packs and unpacks while a GPU computes."""
    current = next(batches, None)
    while current:
        following = next(batches, None)
        if current.done:
            current.done.synchronize()
        yield current.jobs, current.planes, current.kinds
        current = following


def _grown(mask: Tensor) -> Tensor:
    """By one pixel on every side. Max-pooling a single plane takes far longer."""
    mask = F.pad(mask, (1,) * 4)
    mask = mask[..., :-2] | mask[..., 1:-1] | mask[..., 2:]
    return mask[..., :-2, :] | mask[..., 1:-1, :] | mask[..., 2:, :]


def _green(image: Tensor) -> Tensor:
    return image[:, 1:2] if image.shape[1] == 3 else image


def _to_bytes(image: Tensor) -> Tensor:
    return image.float().mul(255).add_(0.5).clamp_(0, 255).byte()


def at_original_size(original: Pixels, scaled: Pixels, restored: Pixels) -> Pixels:
    """Resample only what the network changed, so that the rest of the page stays as sharp as it came."""
    if original.shape == scaled.shape:
        return restored
    height, width = original.shape[:2]
    changed = cv2.threshold(to_grey(cv2.absdiff(scaled, restored)), 0, 255, cv2.THRESH_BINARY)[1]
    changed = resize(cv2.dilate(changed, np.ones((5, 5), np.uint8)), width, height)
    return cv2.copyTo(resize(restored, width, height), changed, original.copy())
