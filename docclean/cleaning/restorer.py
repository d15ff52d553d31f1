"""Running a network over whole pages that are at its scale, tile by tile."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from docclean.cleaning import diagnosis
from docclean.cleaning.finishing import without_traces
from docclean.cleaning.groups import in_threads
from docclean.cleaning.memory import Budget
from docclean.cleaning.rendered import is_spared
from docclean.cleaning.runner import Results, Runner
from docclean.cleaning.tiling import Tile, all_cells, inked_cells, plan_patches, plan_tiles
from docclean.imaging.pixels import Pixels, square, to_grey
from docclean.model.architecture import PATCH

SOFTENING = 1.0  # Tesseract trusts a crisp glyph too much, even a wrong one
SURELY_DAMAGED = 2.0  # a logit: at even odds, charts and shaded boxes would be retouched
DENSELY_SPECKLED = 0.1  # of the inked area; past it, specks leave traces
PATCH_ACTIVATIONS = 16  # times as many for each pixel as the fast generator holds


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


class _Running(NamedTuple):
    jobs: list[_Job]
    tiles: list[Pixels]
    wait: Callable[[], Results]


class Restorer:
    def __init__(self, runner: Runner) -> None:
        self.runner, self.architecture, self.budget = runner, runner.architecture, Budget.of(runner.on_gpu)
        # Packing ink takes tens of milliseconds, and gives each tile a size of its own, which no batch can hold.
        self.skips_paper = not runner.on_gpu

    def restore(self, pages: Sequence[Pixels]) -> list[Restoration]:
        """Run the network on pages whose text is already at the model's scale."""
        return self.budget.run(lambda: self._restore(pages))

    def _restore(self, pages: Sequence[Pixels]) -> list[Restoration]:
        restored = in_threads(lambda page: np.full_like(page, 255), pages)  # tiles leave out only bare paper
        lettering = in_threads(lambda page: np.full(page.shape[:2], 255, np.uint8), pages)
        found = np.zeros((len(pages), diagnosis.COUNTS))

        def unpack(batch: _Running, results: Results, number: int) -> None:
            for place, job in enumerate(batch.jobs):
                if job.page == number:
                    made = {name: result[place] for name, result in results.items()}
                    job.tile.scatter(_changed_where_damaged(batch.tiles[place], made), restored[number])
                    if "lettering" in made:
                        job.tile.scatter(made["lettering"], lettering[number])
                    found[number] += diagnosis.count_cells(batch.tiles[place], made)

        for batch in _one_behind(self._start(pages, jobs, route) for jobs, route in self._batches(pages)):
            # Tiles of one page may overlap, so they share a thread.
            in_threads(partial(unpack, batch, batch.wait()), {job.page for job in batch.jobs})
        return in_threads(self._restoration, pages, restored, lettering, found)

    def _plan(self, page: Pixels) -> list[Tile]:
        cells = inked_cells(page) if self.skips_paper else all_cells(page)
        if self.architecture.works_on_patches:
            return plan_patches(cells, PATCH)
        return plan_tiles(cells, self.budget.tile_pixels)

    def _restoration(self, given: Pixels, page: Pixels, lettering: Pixels, counts: np.ndarray) -> Restoration:
        shares, pristine = diagnosis.shares(counts)
        damage = shares if self.architecture.classifier else {}
        if not self.architecture.lettering:
            return Restoration(page, to_grey(page), damage)
        if damage["salt_pepper"] > DENSELY_SPECKLED:
            page = without_traces(page, given)
        spared = self.architecture.unblender and is_spared(pristine, damage)
        return Restoration(page, cv2.GaussianBlur(lettering, (0, 0), SOFTENING), damage, spared)

    def _batches(self, pages: Sequence[Pixels]) -> Iterator[tuple[list[_Job], int]]:
        """Tiles of one size and route, from any page."""
        alike: dict[tuple[int, int, int, int], list[_Job]] = defaultdict(list)
        for number, (page, tiles) in enumerate(zip(pages, in_threads(self._plan, pages))):
            route = self._route(page, tiles) if self.architecture.routed and tiles else 0
            for tile in tiles:
                alike[*tile.shape, page.ndim, route].append(_Job(number, tile))
        for (height, width, _, route), jobs in alike.items():
            cost = height * width * (1 if self.architecture.generator == "fast" else PATCH_ACTIVATIONS)
            size = max(self.budget.batch_pixels // cost, 1)
            for start in range(0, len(jobs), size):
                yield jobs[start : start + size], route

    def _route(self, page: Pixels, tiles: list[Tile]) -> int:
        kinds = (
            self.runner.start("classifier", np.atleast_3d(tile.gather(page))[None])()["kinds"][0] for tile in tiles
        )
        return int(np.argmax(sum(map(diagnosis.vote, kinds))))

    def _start(self, pages: Sequence[Pixels], jobs: list[_Job], route: int) -> _Running:
        tiles = in_threads(lambda job: job.tile.gather(pages[job.page]), jobs)
        return _Running(
            jobs, tiles, self.runner.start("generator", np.stack(list(map(np.atleast_3d, tiles))), route=route)
        )


def _changed_where_damaged(given: Pixels, made: Results) -> Pixels:
    """Where the network sees no damage, the page keeps its own pixels exactly."""
    if "damaged" not in made:
        return made["page"]
    cells = cv2.dilate((made["damaged"] > SURELY_DAMAGED).view(np.uint8), square(3))
    return cv2.copyTo(
        made["page"], cv2.resize(cells, given.shape[1::-1], interpolation=cv2.INTER_NEAREST), given.copy()
    )


def _one_behind(batches: Iterator[_Running]) -> Iterator[_Running]:
    """Start the next batch before waiting for this one, so that the host packs and unpacks while a GPU computes."""
    current = next(batches, None)
    while current:
        following = next(batches, None)
        yield current
        current = following
