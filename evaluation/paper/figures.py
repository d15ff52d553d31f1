"""The paper's figures, and how well each classifier names a patch's damage. This runs in a worker."""

import itertools
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import cv2
lazy import torch
lazy from matplotlib.figure import Figure

from docclean.access import Readers
from docclean.batch.output import Output
from docclean.damage_kinds import KINDS
from docclean.imaging.pixels import Pixels, to_grey, to_rgb
from evaluation.paper.settings import EvaluationSettings
lazy from docclean.model.architecture import PATCH
lazy from docclean.model.checkpoint import Checkpoint
lazy from docclean.model.generators import Gate
lazy from docclean.model.network import Network
lazy from docclean.pipeline.cleaner import Cleaner
lazy from docclean.pipeline.loading import load_cleaner
lazy from docclean.training.typeset import typeset
lazy from evaluation.paper.damage import damaged
lazy from evaluation.paper.datasets import Sample

PAGES, PATCHES_PER_PAGE = 6, 16
PAGE_CROP = 768, 1024

Crops = dict[str, list[Pixels]]


def draw_figures(
    samples: list[Sample], settings: EvaluationSettings, output: Output
) -> tuple[list[Path], list[dict[str, Any]]]:
    """Returns the pictures, and a row about the gates of each model that has an embedder."""
    patches, pages = _damaged_crops(samples)
    cleaners = {name: load_cleaner(model, settings.device) for name, model in settings.named_models.items()}
    figures, rows = {}, []
    for name, cleaner in cleaners.items():
        if (network := Checkpoint.load(settings.named_models[name]).network).embedder is None:
            continue
        votes, gates = zip(*(_look(network, patches[kind]) for kind in KINDS))
        row: dict[str, Any] = {"system": name, "patches": sum(map(len, votes))}
        if cleaner.architecture.classifier:
            row["kind named %"] = 100 * np.concatenate([named == kind for kind, named in enumerate(votes)]).mean()
        if cleaner.architecture.gated:
            correlations, label = gate_correlations(gates), "-".join(Path(name).with_suffix("").parts).strip("/-.")
            across = correlations[~np.eye(len(KINDS), dtype=bool)]
            row |= {"gate correlation within a kind": correlations.diagonal().mean(), "across kinds": across.mean()}
            row["gates at zero %"] = 100 * np.mean([(layer == 0).mean() for kind in gates for layer in kind])
            figures[f"figure2a-{label}"] = _correlation_figure(correlations, name)
            figures[f"figure2b-{label}"] = _heat_map(gates, name)
        rows.append(row)
    figures["figure3"], figures["figure4"] = _before_and_after(patches, cleaners), _before_and_after(pages, cleaners)
    for stem, figure in figures.items():
        with output.writing(output.root / f"{stem}.png", Readers.of(output.state, output.root)) as partial:
            figure.savefig(partial, format="png")
    return [output.root / f"{stem}.png" for stem in figures], rows


def _damaged_crops(samples: list[Sample]) -> tuple[Crops, Crops]:
    """For each kind, patches and larger parts of pages that have text and that kind of damage."""
    random = Random(0)
    with_original = [sample for sample in samples if sample.condition] or samples[:PAGES]
    chosen = random.sample(with_original, min(len(with_original), PAGES))
    originals = [original for sample in chosen if (original := sample.load().original) is not None]
    originals = [page for page in originals if min(page.shape[:2]) >= max(PAGE_CROP)]
    patches: Crops = {kind: [] for kind in KINDS}
    pages: Crops = {kind: [] for kind in KINDS}
    for number, original in enumerate(originals or [typeset(Random(seed), 1536, 1536).page for seed in range(2)]):
        for kind in KINDS:
            noisy = to_rgb(damaged(original, kind, (number + 1) % 3 + 1, random))
            shown = (to_grey(original) < 128), cv2.absdiff(noisy, to_rgb(original)).max(2) > 8
            for crops, (height, width), count in ((patches, (PATCH, PATCH), PATCHES_PER_PAGE), (pages, PAGE_CROP, 1)):
                corners = itertools.product(
                    range(0, len(noisy) - height + 1, PATCH), range(0, noisy.shape[1] - width + 1, PATCH)
                )
                areas = [np.s_[y : y + height, x : x + width] for y, x in corners]
                areas.sort(key=lambda area: (min(min(mask[area].mean() for mask in shown), 0.015), random.random()))
                fit = [area for area in areas[-count:] if min(mask[area].mean() for mask in shown) >= 0.015]
                crops[kind] += [noisy[area].copy() for area in fit or areas[-2:]]
    return patches, pages


def _look(network: Network, patches: list[Pixels]) -> tuple[NDArray, list[NDArray]]:
    """The kind named for each patch, and each layer's gates as (patches, channels)."""
    layers = [module for module in network.generators.modules() if isinstance(module, Gate)]
    with torch.inference_mode():
        embedding = network.embed(torch.from_numpy(np.stack(patches)).permute(0, 3, 1, 2) / 255)
        gates = [gate(embedding).mean((2, 3)).numpy() for gate in layers]
        return network.classify(embedding).argmax(1).numpy(), gates


def gate_correlations(gates: tuple[list[NDArray], ...]) -> NDArray:
    """(kinds, kinds, layers): the mean Pearson correlation between the gate vectors of two different patches."""
    result = np.zeros((len(gates), len(gates), len(gates[0])))
    for first, second, layer in np.ndindex(result.shape):
        ours, theirs = (_standardised(gates[kind][layer]) for kind in (first, second))
        pairs = ours @ theirs.T
        result[first, second, layer] = (
            pairs[~np.eye(len(pairs), dtype=bool)].mean() if first == second else pairs.mean()
        )
    return result


def _standardised(vectors: NDArray) -> NDArray:
    centred = vectors - vectors.mean(1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)


def _correlation_figure(correlations: NDArray, name: str) -> Figure:
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for kind, by_layer in zip(KINDS, correlations[0]):
        axes.plot(range(1, len(by_layer) + 1), by_layer, marker="o", label=kind)
    axes.set(xlabel="layer of H", ylabel=f"correlation with a {KINDS[0]} patch")
    axes.set_title(name, parse_math=False)
    axes.legend()
    return figure


def _heat_map(gates: tuple[list[NDArray], ...], name: str) -> Figure:
    figure = Figure((8, 2.8), layout="constrained")
    axes, layer = figure.subplots(), len(gates[0]) // 2
    figure.colorbar(axes.imshow([kind[layer][patch, :48] for kind in gates for patch in (0, -1)], aspect="auto"))
    axes.set_yticks(range(2 * len(KINDS)), [kind for kind in KINDS for _ in range(2)])
    axes.set_xlabel(f"expert in layer {layer + 1}")
    axes.set_title(name, parse_math=False)
    return figure


def _before_and_after(crops: Crops, cleaners: dict[str, Cleaner]) -> Figure:
    height, width = crops[KINDS[0]][0].shape[:2]
    side = min(width / 130, 4.5)
    figure = Figure((side * (len(cleaners) + 1), side * height / width * len(KINDS) + 0.4), layout="constrained")
    for kind, row in zip(
        KINDS, figure.subplots(len(KINDS), len(cleaners) + 1, subplot_kw={"xticks": [], "yticks": []})
    ):
        noisy = crops[kind][0]
        row[0].set_ylabel(kind)
        images = {"noisy": noisy} | {
            name: cleaner.finished(cleaner.clean_patch(noisy)) for name, cleaner in cleaners.items()
        }
        for axes, (name, image) in zip(row, images.items()):
            axes.imshow(image)
            axes.set_title(name if kind == KINDS[0] else "", parse_math=False, fontsize=10)
    return figure
