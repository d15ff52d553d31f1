"""Running a network over whole pages that are at its scale, tile by tile."""

import copy
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from docclean.cleaning.devices import choose_device, fastest_precision, int8_is_fastest
from docclean.cleaning.digital import is_spared
from docclean.cleaning.finishing import without_traces
from docclean.cleaning.groups import in_threads
from docclean.cleaning.tiling import WHITE, Tile, all_cells, inked_cells, plan_patches, plan_tiles
from docclean.damage_kinds import KINDS
from docclean.errors import is_out_of_memory
from docclean.imaging.pixels import Pixels, to_grey
from docclean.model.int8 import quantise
from docclean.model.network import PATCH, Network
from docclean.model.planes import changed_within, green, grown, in_colour, send, to_bytes, to_host

TILE_PIXELS = {"cpu": 4_000_000, "cuda": 10_000_000}
BATCH_PIXELS = {"cpu": 0, "cuda": 80_000_000}  # a CPU gains nothing from batches, and its sums would vary with them
SOFTENING = 1.0  # Tesseract trusts a crisp glyph too much, even a wrong one
SURELY_DAMAGED = 2.0  # a logit: at even odds, charts and shaded boxes would be retouched

Form = Literal["colour", "grey"]


@dataclass
class Restoration:
    """The network's view of one page, at the size it was given."""

    page: Pixels
    lettering: Pixels
    """What Tesseract should read. For a network with no lettering plane, the restored page in grey."""
    damage: dict[str, float] = field(default_factory=dict)
    """For each kind, the share of the inked area that has it. Empty without a classifier."""
    spared: bool = False
    """Whether much of it needs no change. Never for a network without an unblender."""


class _Job(NamedTuple):
    page: int
    tile: Tile


class Restorer:
    def __init__(self, network: Network, device: str = "auto", precision: torch.dtype | None = None) -> None:
        """Without a `precision`, the fastest that the device has. `network` is left as it is."""
        self.device = choose_device(device)
        self.precision = precision or fastest_precision(self.device)
        self.architecture = network.architecture
        self._in_int8 = self.architecture.generator == "fast" and not precision and int8_is_fastest(self.device)
        self.network = copy.deepcopy(network).eval()
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._forms: dict[Form, Network] = {}
        self._one_at_a_time = threading.Lock()
        self.tile_pixels, self.batch_pixels = TILE_PIXELS[self.device.type], BATCH_PIXELS[self.device.type]
        # Packing ink takes tens of milliseconds, and gives each tile a size of its own, which no batch can hold.
        self.skips_paper = self.device.type == "cpu"

    def _in_form(self, form: Form) -> Network:
        """The embedder and the generators, made quick when they are first asked for."""
        if form not in self._forms:
            left_out = {id(self.network.recogniser): None, id(self.network.unblender): None}
            network = copy.deepcopy(self.network, left_out)
            parts: list[Any] = [network.embedder, *network.generators]
            for part in filter(None, parts):
                if form == "grey":
                    part.fold_to_grey()
                if self._in_int8:
                    quantise(part)
            self._forms[form] = network.to(self.precision)
        return self._forms[form]

    def restore(self, pages: Sequence[Pixels]) -> list[Restoration]:
        """Run the network on pages whose text is already at the model's scale."""
        return self._within_memory(lambda: self._restore(pages))

    def _within_memory[Result](self, work: Callable[[], Result]) -> Result:
        while True:
            try:
                with self._one_at_a_time, torch.inference_mode():
                    return work()
            except (torch.OutOfMemoryError, torch.AcceleratorError) as error:
                if isinstance(error, torch.AcceleratorError) and not is_out_of_memory(error):
                    raise
                if self.batch_pixels > self.tile_pixels:
                    self.batch_pixels //= 2
                elif self.tile_pixels > 500_000:
                    self.batch_pixels = self.tile_pixels = self.tile_pixels // 2
                else:
                    raise

    def _restore(self, pages: Sequence[Pixels]) -> list[Restoration]:
        restored = in_threads(lambda page: np.full_like(page, 255), pages)  # tiles leave out only bare paper
        lettering = in_threads(lambda page: np.full(page.shape[:2], 255, np.uint8), pages)
        found = np.zeros((len(pages), len(KINDS) + 2))

        def unpack(batch: _Running, number: int) -> None:
            for place, job in enumerate(batch.jobs):
                if job.page == number:
                    for planes, whole in zip(batch.planes, (restored, lettering)):
                        job.tile.scatter(planes[place].numpy(), whole[number])
                    found[number] += batch.kinds[place].numpy()

        for batch in _one_behind(self._start(pages, jobs, route) for jobs, route in self._batches(pages)):
            # Tiles of one page may overlap, so they share a thread.
            in_threads(partial(unpack, batch), {job.page for job in batch.jobs})
        return in_threads(self._restoration, pages, restored, lettering, found)

    def _plan(self, page: Pixels) -> list[Tile]:
        if self.architecture.works_on_patches:
            return plan_patches(page.shape, PATCH)
        return plan_tiles(inked_cells(page) if self.skips_paper else all_cells(page), self.tile_pixels)

    def _restoration(self, given: Pixels, page: Pixels, lettering: Pixels, counts: np.ndarray) -> Restoration:
        *kinds, pristine = (counts[:-1] / max(counts[-1], 1)).tolist()
        damage = dict(zip(KINDS, kinds)) if self.architecture.classifier else {}
        if not self.architecture.lettering:
            return Restoration(page, to_grey(page), damage)
        if damage["salt_pepper"] > 0.1:
            page = without_traces(page, given)
        spared = self.architecture.unblender and is_spared(pristine, damage)
        return Restoration(page, cv2.GaussianBlur(lettering, (0, 0), SOFTENING), damage, spared)

    def _batches(self, pages: Sequence[Pixels]) -> Iterator[tuple[list[_Job], int]]:
        """Tiles of one size and route, from any page."""
        alike: dict[tuple[int, int, int, int], list[_Job]] = defaultdict(list)
        for number, (page, tiles) in enumerate(zip(pages, in_threads(self._plan, pages))):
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
            for network, image in (self._ready(send([tile.gather(page)], self.device)) for tile in tiles)
        )
        return int(torch.as_tensor(votes).argmax())

    def _ready(self, sent: Tensor) -> tuple[Network, Tensor]:
        """The network for these tiles, and its input."""
        image = sent.to(self.precision).div_(255)
        if self.architecture.generator == "fast" and sent.shape[1] == 1:
            return self._in_form("grey"), image
        return self._in_form("colour"), in_colour(image)

    def _start(self, pages: Sequence[Pixels], jobs: list[_Job], route: int) -> _Running:
        sent = send(in_threads(lambda job: job.tile.gather(pages[job.page]), jobs), self.device)
        network, image = self._ready(sent)
        embedding = network.embed(image)
        output = network(image, embedding, route)
        planes = [to_bytes(output.page, like=sent)]
        if output.lettering is not None:
            # Where the network sees no damage, the page keeps its own pixels exactly.
            damaged = grown(output.damaged > SURELY_DAMAGED)
            planes = [changed_within(damaged, sent, planes[0]), to_bytes(output.lettering)]
        planes = [to_host(plane, wait=False) for plane in planes]
        kinds = self._count_damage(image, embedding, output.damaged).to("cpu", non_blocking=True)
        done = torch.cuda.Event() if self.device.type == "cuda" else None
        if done:
            done.record(torch.cuda.current_stream(self.device))
        return _Running(jobs, planes, kinds, done)

    def _count_damage(self, image: Tensor, embedding: Tensor | None, damaged: Tensor | None) -> Tensor:
        """For each tile, the inked cells with each kind of damage, those that need no change, and all: (N, 6)."""
        if embedding is None or self.network.embedder is None:
            return torch.zeros(len(image), len(KINDS) + 2)
        logits = self.network.embedder.classifier(embedding.permute(0, 2, 3, 1).float())
        # Stage 1 teaches each kind on its own; the paper's softmax picks one.
        present = logits > 0 if self.architecture.lettering else logits == logits.amax(3, keepdim=True)

        def most(plane: Tensor) -> Tensor:
            return F.adaptive_max_pool2d(plane, embedding.shape[2:]).permute(0, 2, 3, 1)

        inked = most(-green(image)[..., ::4, ::4]) > -WHITE / 255
        pristine = torch.zeros_like(inked) if damaged is None else most(damaged) < 0
        return torch.cat([present & inked, pristine & inked, inked], 3).sum((1, 2))


class _Running(NamedTuple):
    jobs: list[_Job]
    planes: list[Tensor]
    """The page, then the lettering if the network has any."""
    kinds: Tensor
    done: torch.cuda.Event | None


def _one_behind(batches: Iterator[_Running]) -> Iterator[_Running]:
    """Start the next batch before waiting for this one, so that the host packs and unpacks while a GPU computes."""
    current = next(batches, None)
    while current:
        following = next(batches, None)
        if current.done:
            current.done.synchronize()
        yield current
        current = following
