"""What a run learns from, and the batches drawn from it. Images in batches are (N, planes, H, W) bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from docclean.damage_kinds import KINDS
from docclean.imaging.pixels import Pixels, rescale, to_grey, to_rgb
from docclean.text import Word
from docclean.training.damage import Damage, compressed
from docclean.training.figures import with_figure
from docclean.training.typeset import CleanPatch, typeset

UNLABELLED = -1
PAIR_SHAPE = 160, 384
LINE_SHAPE = 96, 448
MARKED_SHAPE = 256, 256


class RealLine(NamedTuple):
    """A few words of a real scan, and what they say."""

    pixels: Pixels
    phrase: Word


@dataclass
class Material:
    noisy: dict[int, list[Pixels]] = field(default_factory=dict)
    """Patches of real scans, by their index in KINDS or UNLABELLED."""
    clean: list[Pixels] = field(default_factory=list)
    papers: list[Pixels] = field(default_factory=list)
    """Real paper with no print on it, evened."""
    lines: list[list[RealLine]] = field(default_factory=list)
    """For each page, its lines. Pages are drawn evenly, so that dense ones do not crowd out the rest."""


class Batch(NamedTuple):
    noisy: Tensor
    clean: Tensor | None = None
    lettering: Tensor | None = None
    has_lettering: Tensor | None = None
    """(N,)"""
    kinds: Tensor | None = None
    """(N, 4) of 0 and 1. A row of zeros in real scans means that the kind is unknown."""
    phrases: Sequence[tuple[int, Word]] = ()
    """Words, with the patch they are in."""
    scraps: Sequence[tuple[int, Word]] = ()
    """The same for marks that should be read as nothing."""
    cover: Tensor | None = None
    """Of a watermark."""
    blend: Tensor | None = None
    """(N, 2, 3): its tint and lift."""


def draw_pairs(material: Material, count: int, random: Random, progress: float = 0, harsh: bool = False) -> Batch:
    """Clean patches with damage of every sort. Unless `harsh`, many have one kind of damage or none."""
    clean = [_clean_patch(material, random, PAIR_SHAPE, 0 if harsh else 0.2) for _ in range(count)]
    # Each patch is printed on the back of another.
    patches, damages = zip(*(_pair(material, patch, clean[n - 1], random, harsh) for n, patch in enumerate(clean)))
    kinds = torch.tensor([[float(kind in damage.kinds) for kind in KINDS] for damage in damages])
    return _with_clean([damage.pixels for damage in damages], patches, kinds)


def _pair(
    material: Material, patch: CleanPatch, back: CleanPatch, random: Random, harsh: bool
) -> tuple[CleanPatch, Damage]:
    # Pages from PDFs are the likeliest to arrive whole, or with a watermark and nothing else.
    shares = (3, 65, 20, 4, 8) if harsh else (22, 6, 6, 48, 18) if patch.lettering is None else (4, 46, 24, 12, 14)
    fate = random.choices(["untouched", "scan", "good scan", "watermark", "other"], shares)[0]
    if not harsh and random.random() < {"watermark": 0.35, "good scan": 0.2, "scan": 0.06}.get(fate, 0):
        patch = _at_a_margin(patch, random)
    damage = Damage(patch.page, random)
    if fate.endswith("scan"):
        real = _crop(random.choice(material.papers), PAIR_SHAPE, random) if material.papers else None
        (damage.scan if fate == "scan" else damage.good_scan)(patch.plain, back.lettering, real)
    elif fate != "untouched":
        damage.only(fate if fate == "watermark" else random.choice([kind for kind in KINDS if kind != "watermark"]))
    return patch, damage


def _at_a_margin(patch: CleanPatch, random: Random) -> CleanPatch:
    """Mostly blank. A mark or show-through with no text beside it is the hardest to tell from print."""
    page, rows = patch.page.copy(), max(random.randint(-60, 60), 0)
    blank = random.choice([np.s_[rows:], np.s_[: len(page) - rows]])
    lettering = (page[..., 1] if patch.lettering is None else patch.lettering).copy()
    page[blank] = lettering[blank] = 255
    return CleanPatch(page, None if patch.lettering is None and rows else lettering)


def draw_watermarked(material: Material, count: int, side: int, random: Random, progress: float = 0) -> Batch:
    patches = [_clean_patch(material, random, (side, side), 1) for _ in range(count)]
    return _with_clean([Damage(patch.page, random).only("watermark").pixels for patch in patches], patches, None)


def draw_blends(material: Material, count: int, random: Random, progress: float = 0) -> Batch:
    """Clean patches, rich in figures and shading, with the watermark that most of them are given."""
    pages, marked = [_illustrated(material, random) for _ in range(count)], []
    covers, blends = np.zeros((count, *MARKED_SHAPE, 1), np.float32), np.zeros((count, 2, 3), np.float32)
    for number, page in enumerate(pages):
        damage = Damage(page, random)
        if random.random() < 0.8:
            covers[number], blends[number, 0], blends[number, 1] = damage.watermark()
        marked.append(compressed(damage.pixels, random.randint(65, 95)) if random.random() < 0.1 else damage.pixels)
    cover = torch.from_numpy(covers).permute(0, 3, 1, 2)
    return Batch(_stack(marked), _stack(pages), cover=cover, blend=torch.from_numpy(blends))


def _illustrated(material: Material, random: Random) -> Pixels:
    page = _clean_patch(material, random, MARKED_SHAPE, 0.75).page
    if material.clean and random.random() < 0.25:
        page = max(
            (_crop(patch, MARKED_SHAPE, random) for patch in random.choices(material.clean, k=6)), key=_markedness
        )
    elif random.random() < 0.15:
        page = _at_a_margin(CleanPatch(page), random).page
    page = with_figure(page, random) if random.random() < 0.4 else page
    return np.ascontiguousarray(page[..., random.sample(range(3), 3)])


def draw_unpaired(
    material: Material, random: Random, labels: Sequence[int], side: int, share_of_given: float = 1
) -> Batch:
    """A real noisy patch for each label, and as many clean patches that have nothing to do with them."""
    noisy = [_telling_crop(material.noisy[label], label, side, random) for label in labels]
    kinds = torch.tensor([[float(label == index) for index in range(len(KINDS))] for label in labels])
    return _with_clean(noisy, [_clean_patch(material, random, (side, side), share_of_given) for _ in labels], kinds)


def draw_lines(material: Material, count: int, random: Random, progress: float = 0) -> Batch:
    """Real lines side by side in one strip, `count` patches long. There are few, so each is varied."""
    height, width = LINE_SHAPE
    strip, phrases, start = np.full((height, count * width, 3), 255, np.uint8), list[tuple[int, Word]](), 0
    while True:
        line = random.choice(random.choice(material.lines))
        across = random.uniform(0.85, 1.15)
        down, shear = across * random.uniform(0.88, 1.1), random.gauss(0, 0.03)
        shift, (left, top, right, bottom) = height / 2 * (1 - down) + random.uniform(-6, 6), line.phrase.box
        length = round((right + left) * across)
        if start + length > strip.shape[1]:
            return Batch(_stack([strip]), phrases=phrases)
        matrix = np.array([[across, shear, -shear * height / 2], [0, down, shift]])
        moved = cv2.warpAffine(line.pixels, matrix, (length, height), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        strip[:, start : start + length] = Damage(to_rgb(moved), random).recopy().pixels
        box = start + left * across, top * down + shift, start + right * across, bottom * down + shift
        phrases.append((0, Word(line.phrase.text, box)))
        start += length


def _telling_crop(patches: list[Pixels], label: int, side: int, random: Random) -> Pixels:
    """Most of a watermarked page has no mark, and so nothing to teach."""
    tries = 4 if label == KINDS.index("watermark") else 1
    return max((_crop(random.choice(patches), (side, side), random) for _ in range(tries)), key=_markedness)


def _markedness(crop: Pixels) -> float:
    """Broad mid-tones only: counting the edges of letters would pick dense text, and teach the cleaner to thin it."""
    return min(cv2.erode(cv2.inRange(to_grey(crop), 90, 245), np.ones((5, 5), np.uint8)).mean(), 25)


def _clean_patch(material: Material, random: Random, shape: tuple[int, int], share_of_given: float) -> CleanPatch:
    if not material.clean or random.random() >= share_of_given:
        return typeset(random, *shape)
    patch = random.choice(material.clean)
    return CleanPatch(
        _crop(rescale(patch, random.uniform(0.85, 1.3)) if random.random() < 0.3 else patch, shape, random)
    )


def _crop(patch: Pixels, shape: tuple[int, int], random: Random) -> Pixels:
    short = [max(want - have, 0) for want, have in zip(shape, patch.shape)]
    patch = cv2.copyMakeBorder(patch, 0, short[0], 0, short[1], cv2.BORDER_REFLECT)
    top, left = (random.randint(0, have - want) for want, have in zip(shape, patch.shape))
    return to_rgb(patch[top : top + shape[0], left : left + shape[1]])


def _stack(images: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(np.stack([np.atleast_3d(image) for image in images])).permute(0, 3, 1, 2)


def _with_clean(noisy: Sequence[Pixels], patches: Sequence[CleanPatch], kinds: Tensor | None) -> Batch:
    return Batch(
        _stack(noisy),
        _stack([patch.page for patch in patches]),
        _stack([patch.page[..., 1] if patch.lettering is None else patch.lettering for patch in patches]),
        torch.tensor([patch.lettering is not None for patch in patches]),
        kinds,
        [(index, phrase) for index, patch in enumerate(patches) for phrase in patch.phrases],
        [(index, scrap) for index, patch in enumerate(patches) for scrap in patch.scraps[:1]],
    )
