"""Damage for training. Pages here are float32 (H, W, 3) in [0, 1]; lengths are pixels at the model's scale."""

import functools
import math
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from docclean.imaging.paper import even_paper
from docclean.imaging.pixels import Pixels
from docclean.training import supplies
from docclean.training.dictionary import dictionary

Floats = NDArray[Any]
NOISE_SIDE = 1024
MARK_WORDS = ["DRAFT", "CONFIDENTIAL", "COPY", "SAMPLE", "SPECIMEN", "Preview", "Internal", "ORIGINAL", "Duplicate"]
MARK_COLOURS = [(0.5, 0.5, 0.5), (0.83, 0.83, 0.83), (0.3, 0.3, 0.3), (1, 0, 0), (0.5, 0, 0.5), (0, 0, 1)]


class Mark(NamedTuple):
    """A watermark, in the unblender's terms."""

    cover: Floats
    """(H, W, 1)"""
    tint: Floats
    lift: Floats


def compressed(pixels: Pixels, quality: int) -> Pixels:
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)


def _soften(image: Floats, sigma: float, sigma_y: float = 0) -> Floats:
    return cv2.GaussianBlur(image, (0, 0), sigma, sigmaY=sigma_y).reshape(image.shape)


@functools.lru_cache(64)
def _fixed_noise(height: int, width: int) -> Floats:
    return np.random.default_rng(0).standard_normal((height, width, 1), np.float32)


def _noise_field(height: int, width: int) -> Floats:
    return _fixed_noise(*((side // NOISE_SIDE + 2) * NOISE_SIDE for side in (height, width)))


class Damage:
    """One page on its way from the printer to the scanner's file. Each step notes the kinds of damage it adds."""

    def __init__(self, clean: Pixels, random: Random) -> None:
        self.page: Floats = clean.astype(np.float32) / 255
        self.height, self.width = clean.shape[:2]
        self.kinds: set[str] = set()
        self.random, self.noise = random, np.random.default_rng(random.getrandbits(64))
        self.between = random.uniform
        ink = 1 - self.page[..., :1]
        self._strokes = ink / max(float(ink.sum()), 1)

    @property
    def pixels(self) -> Pixels:
        return (self.page.clip(0, 1) * 255).round().astype(np.uint8)

    def only(self, kind: str) -> Damage:
        steps: dict[str, Callable[[], object]] = {
            "salt_pepper": self.speckle,
            "blur": self.blur,
            "fade": self.fade,
            "watermark": self.watermark,
        }
        steps[kind]()
        return self

    def scan(self, plain: bool, back: Pixels | None = None, sheet: Pixels | None = None) -> Damage:
        """A mix of everything that befalls real pages. Only `plain` pages survive wear and thresholding.

        `back` is the lettering on the other side, and `sheet` real paper to print on.
        """
        bilevel = plain and self.chance(0.45)
        self._maybe(
            (self.dot_matrix if self.chance(0.12) else self.wear, 0.65 * plain),
            (self.uneven_strikes, 0.3 * plain),
            (self.thermal_head, 0.12),
            (lambda: self.fade(floor=0.6 if bilevel else 0.15), 0.25 if plain else 0.1),
            (self.watermark, 0 if bilevel else 0.08),
            (lambda: self.show_through(back), 0 if bilevel else 0.2),
            (lambda: self.paper(sheet, plain), 0 if bilevel else 0.6),
            (self.halftone, 0.07 * plain),
            (self.speckle, 0.35 if bilevel else 0.12),
            (self.dust, 0.3),
            (self.optics if bilevel or self.chance(0.8) else self.blur, 1),
            (self.desaturate, 1 if bilevel else 0.5 * plain),
            (self.sensor_noise, 0.7),
            (self.threshold, bilevel),
        )
        self.store(
            shrink="blur" not in self.kinds and self.chance(0.45), compress=self.chance(0.15 if bilevel else 0.5)
        )
        return self

    def good_scan(self, plain: bool, back: Pixels | None = None, sheet: Pixels | None = None) -> Damage:
        """Sound print, some of it pale, that needs no help: only what lies behind it has to go."""
        self._maybe(
            (self.uneven_strikes, 0.2 * plain),
            (self.pale_lines, 0.35 * plain),
            (lambda: self.show_through(back), 0.65),
            (self.security_pattern, 0.1),
            (lambda: self.paper(sheet, plain), 0.7),
            (self.optics, 0.9),
            (self.desaturate, 0.4 * plain),
            (lambda: self.sensor_noise(0.02), 0.7),
        )
        self.store(shrink=self.chance(0.25), compress=self.chance(0.6), most=2)
        return self

    def _maybe(self, *steps: tuple[Callable[[], object], float]) -> None:
        for step, chance in steps:
            if self.chance(chance):
                step()

    def recopy(self) -> Damage:
        """The little that one more pass through a scanner adds to a page that is real already."""
        # Archives hold many bilevel scans that were shrunk to grey at about 100 dpi.
        shrink = self.chance(0.6 if (self.page == 1).mean() > 0.6 and self.page.min() == 0 else 0.08)
        self._maybe(
            (self.optics, 0.3),
            (self.desaturate, 0.4),
            (self.sensor_noise, 0.3),
            (self.thermal_head, 0.05),
            (lambda: self.fade(floor=0.5), 0.15),
        )
        self.store(shrink, compress=self.chance(0.2))
        return self

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def log_between(self, low: float, high: float) -> float:
        return math.exp(self.between(math.log(low), math.log(high)))

    def grain(self, sigma: float = 0) -> Floats:
        """(H, W, 1) noise of unit variance."""
        top, left = (self.random.randrange(NOISE_SIDE) for _ in range(2))
        # Cutting noise out of a fixed field is many times quicker than drawing it.
        noise = _noise_field(self.height, self.width)[top : top + self.height, left : left + self.width]
        if sigma:
            noise = _soften(noise, sigma)
            noise = noise / noise.std()
        return noise

    def drift(self, period: float) -> Floats:
        """(H, W, 1) smooth noise that varies over about `period` pixels."""
        coarse = self.noise.standard_normal((int(self.height / period) + 2, int(self.width / period) + 2), np.float32)
        return cv2.resize(coarse, (self.width, self.height), interpolation=cv2.INTER_CUBIC)[..., None]

    def on_strokes(self, image: Floats) -> float:
        return float((image[..., :1] * self._strokes).sum())

    def wear(self) -> None:
        """Strokes thicken, thin and break, and ink clogs the gaps of c, e, a and s."""
        ink = 1 - self.page[..., :1]
        spread = _soften(ink, self.between(0.6, 2.2))
        if self.chance(0.4):
            spread += _soften(ink, self.between(2.5, 5)) * self.between(0, 0.8)
        level = (
            self.between(0.25, 0.7) + self.drift(120) * self.between(0, 0.06) + self.drift(20) * self.between(0, 0.09)
        )
        level *= min(max(self.on_strokes(spread) / 0.72, 0.4), 1.2)  # thin faces wear; they do not vanish
        rough = self.grain(self.between(0.5, 2.2)) * self.log_between(0.015, 0.16) * np.minimum(spread * 6, 1)
        printed = (0.5 + (spread + rough - level.clip(0.13, 0.85)) * self.between(3, 10)).clip(0, 1)
        self.page = np.repeat(1 - printed * np.minimum(spread * 20, 1), 3, axis=2)

    def uneven_strikes(self) -> None:
        """A typewriter's keys hit with unequal force, through the weave of a ribbon."""
        force = 0.85 + self.drift(22) * self.between(0.05, 0.2) + self.grain(0.8) * self.between(0, 0.2)
        self.page = 1 - (1 - self.page) * force.clip(0.3, 1)

    def dot_matrix(self) -> None:
        """Each pin strikes where a stroke covers enough of its cell."""
        across, down = self.between(2.2, 4.5), self.between(3, 4.8)
        size = round(self.width / across), round(self.height / down)
        cover = cv2.resize(1 - self.page[..., 0], size, interpolation=cv2.INTER_AREA)
        struck = (cover > self.between(0.3, 0.5) * min(self.on_strokes(1 - self.page) / 0.8, 1)).astype(np.float32)
        y, x = np.ogrid[0.5 : self.height, 0.5 : self.width]
        off_centre = np.hypot(x * size[0] / self.width % 1 - 0.5, y * size[1] / self.height % 1 - 0.5)
        dots = ((self.between(0.4, 0.7) - off_centre) * 4 + 0.5).clip(0, 1).astype(np.float32)
        ink = cv2.resize(struck, (self.width, self.height), interpolation=cv2.INTER_NEAREST_EXACT) * dots
        self.page = np.repeat(1 - ink[..., None], 3, axis=2)

    def thermal_head(self) -> None:
        """Dead dots of a print head leave white lines, and weak ones pale bands."""
        shape = (1, self.width, 1) if self.chance(0.65) else (self.height, 1, 1)
        dead = (self.noise.random(shape) < self.log_between(0.005, 0.05)).astype(np.float32)
        weak = _soften(self.noise.standard_normal(shape, np.float32), 6) * self.between(0, 1.2)
        heat = (1 - (_soften(dead, self.between(0.3, 1.2)) * 2.5).clip(0, 1)) * (0.9 + weak).clip(0.35, 1)
        self.page = 1 - (1 - self.page) * heat

    def pale_lines(self) -> None:
        """Pale print beside dark. Show-through is as pale, but mirrored and soft."""
        rows = np.s_[: self.random.randrange(self.height)] if self.chance(0.5) else np.s_[:]
        self.page[rows] = 1 - (1 - self.page[rows]) * self.between(0.14, 0.6)
        self.kinds.add("fade")

    def fade(self, floor: float = 0.1) -> None:
        strength: Floats = np.full((1, 1, 1), self.between(floor, floor / 2 + 0.6), np.float32)
        if self.chance(0.6):
            strength = strength + self.drift(150) * self.between(0, 0.12) + self.drift(24) * self.between(0, 0.06)
            strength = strength.clip(floor * 0.8, 1) * (1 + self.grain(0.8) * self.between(0, 0.2)).clip(0, 2)
        self.page = 1 - ((1 - self.page) * strength).clip(0, 1)
        if floor < 0.5:
            self.kinds.add("fade")

    def watermark(self) -> Mark:
        random = self.random
        size = random.choice([random.randrange(80, 240, 10)] * 3 + [random.randrange(240, 600, 40)])
        face, side = supplies.font(random.choice(supplies.PRINT), size), int(math.hypot(self.height, self.width))
        sheet = Image.new("L", (side, side))
        outlined = self.chance(0.06)
        stroke = random.randint(3, 7) if outlined else random.choice([0, 0, 0, random.randint(0, size // 30)])
        for y in range(side // 2 % (3 * size) + random.randint(-size // 2, size // 2), side + size, 3 * size):
            words = [random.choice(random.choice([MARK_WORDS, dictionary()])) for _ in range(side // size + 1)]
            text = " ".join(words).upper() if self.chance(0.6) else " ".join(words)
            start = random.randint(-size, min(side // 2, 2 * size))
            fill, shown = 0 if outlined else 255, text[: 3 * side // size + 3]
            ImageDraw.Draw(sheet).text((start, y), shown, fill, face, "lm", stroke_width=stroke, stroke_fill=255)
        sheet = sheet.rotate(random.choice([0, 0, 45, -45, self.between(-70, 70)]), Image.Resampling.BILINEAR)
        top, left = (side - self.height) // 2, (side - self.width) // 2
        mask = np.asarray(sheet, np.float32)[top : top + self.height, left : left + self.width, None] / 255
        colour = np.array(random.choice([*MARK_COLOURS, *self.noise.uniform(0, 0.9, (2, 3))]), np.float32)
        opacity, multiplies = self.between(0.08, 0.63), self.chance(0.25)
        mark = Mark(mask, opacity * (1 - colour), opacity * colour * (not multiplies))
        self.page = self.page + mask * (mark.lift - (mark.tint + mark.lift) * self.page)
        if mask.mean() > 0.005:
            self.kinds.add("watermark")
        return mark

    def show_through(self, back: Pixels | None) -> None:
        """The other side, or the ink that the facing page left: both are mirrored."""
        if back is not None:
            ink = _soften(1 - back[:, ::-1, None] / np.float32(255), self.log_between(0.6, 3.5))
            mottle = (1 + self.drift(40) * self.between(0, 0.3) + self.grain(1) * self.between(0, 0.25)).clip(0, 1.4)
            colour = 1 - self.noise.uniform(0, 0.3, 3).astype(np.float32) * self.chance(0.4)
            self.page = self.page * (1 - ink * mottle * self.between(0.04, 0.32) * colour)

    def security_pattern(self) -> None:
        """The fine pale lines of cheques, certificates and squared paper."""
        y, x = (axis.astype(np.float32) for axis in np.ogrid[: self.height, : self.width])
        colour = self.noise.uniform(0.2, 1, 3).astype(np.float32) * self.between(0.05, 0.22)
        wave, period, spacing = self.random.choice([0.0, self.between(3, 30)]), self.between(8, 50), self.between(7, 50)
        directions: list[tuple[Floats, Floats]] = [(x, y), (y, x), (x, y + x / 2)]
        for along, across in self.random.sample(directions, self.random.randint(1, 2)):
            distance = np.abs((across + wave * np.sin(along / period)) % spacing - spacing / 2)
            self.page = self.page * (1 - (self.between(1, 2) - distance).clip(0, 1)[..., None] * colour)

    def paper(self, sheet: Pixels | None = None, plain: bool = True) -> None:
        """Grain, tint, shadows and stains, less what evening the paper takes away."""
        if sheet is not None and self.chance(0.6):
            self.page = self.page * (1 - (1 - sheet / np.float32(255)) * self.between(0.7, 1.3))
            return
        tint = 1 - self.noise.uniform(0, 0.3, 3).astype(np.float32) * self.between(0, 1)
        light = (1 - self.log_between(0.02, 0.55)) * tint * (1 + self.drift(300) * self.between(0, 0.06))
        paper = light * (1 + self.grain(self.between(0.5, 3)) * self.between(0, 0.04))
        if self.chance(0.35):
            stain = self.drift(self.log_between(30, 150)) + 0.3 * self.drift(25) - self.between(0, 2)
            brown = np.array([self.between(0.3, 1), self.between(0.7, 1), 1], np.float32) * self.between(0.05, 0.4)
            paper = paper * (1 - (0.5 + stain * self.log_between(0.4, 6)).clip(0, 1) * brown)
        self.page = self.page * paper.clip(0.2, 1)
        # A patch that holds a picture is too small a part of its page to be evened alone.
        self.page = even_paper(self.pixels) / np.float32(255) if plain else (self.page / light).clip(0, 1)

    def halftone(self) -> None:
        """A shaded band, copied as a screen of dots."""
        y, x = np.ogrid[: self.height, : self.width]
        angle, frequency = self.random.choice([math.pi / 4, self.between(0, math.pi)]), math.tau / self.between(3, 9)
        cos, sin = math.cos(angle) * frequency, math.sin(angle) * frequency
        screen = (np.cos(x * cos + y * sin) + np.cos(y * cos - x * sin)).astype(np.float32)[..., None] / 2
        dots = (0.5 + (screen + self.grain() * self.between(0, 0.25) - self.between(0.3, 0.9)) * 3).clip(0, 1)
        band = np.abs(y - self.between(0, self.height))[..., None] < self.between(30, 300)
        self.page = self.page * (1 - dots * band)
        self.kinds.add("salt_pepper")

    def speckle(self) -> None:
        size = self.log_between(0.5, 2) if self.chance(0.55) else 0
        specks, limit = self.grain(size), self.between(1.15, 2.9) + 0.3 * size
        drift = self.drift(100) * self.between(0, 0.5) if self.chance(0.4) else 0
        if self.chance(0.7):
            self.page = np.where(drift - specks > limit, 1, self.page)
        self.page = np.where(drift + specks > limit, self.page * max(self.between(-1.5, 0.4), 0), self.page)
        self.kinds.add("salt_pepper")

    def dust(self) -> None:
        """A few specks, and now and then a copier's streak."""
        dirt = self.grain(self.between(1, 2.5)) > self.between(3.4, 4.2)
        if self.chance(0.25):
            shape = (1, self.width, 1) if self.chance(0.7) else (self.height, 1, 1)
            dirt = dirt | ((self.noise.random(shape) < 0.004) & (self.grain() > self.between(-1, 0.8)))
        self.page = np.where(dirt, 0, self.page)

    def optics(self) -> None:
        sigma = self.between(0.2, 1.1)
        self.page = _soften(self.page, sigma, sigma * self.between(0.8, 1.25))

    def blur(self) -> None:
        self.kinds.add("blur")
        if self.chance(0.65):
            self.page = _soften(self.page, self.between(1, 3.8))
            return
        y, x = np.ogrid[-10:11, -10:11]
        angle = self.between(0, math.pi)
        along, across = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
        shake = (self.between(2.5, 8) - np.abs(along)).clip(0, 1) * np.exp(-((across / self.between(0.7, 2)) ** 2))
        defocus = (self.between(2.5, 6) - np.hypot(x, y)).clip(0, 1)
        kernel = self.random.choice([shake, defocus])
        self.page = cv2.filter2D(self.page, -1, kernel / kernel.sum())

    def desaturate(self) -> None:
        self.page = cv2.cvtColor(cv2.cvtColor(self.page, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)

    def sensor_noise(self, most: float = 0.06) -> None:
        self.page = self.page + self.grain() * self.log_between(0.003, most)

    def threshold(self) -> None:
        """A bilevel scanner or a fax, at 100 to 300 dpi."""
        across = self.random.choice([1, 1, 1.5, self.between(1.2, 2.2)])
        down = 3 if across > 1 and self.chance(0.3) else across
        cut = min(max(self.between(0.42, 0.72), self.on_strokes(self.page) + self.between(0.12, 0.25)), 0.8)
        dots = (self._shrunk(across, down) > cut).astype(np.float32)
        method = cv2.INTER_NEAREST_EXACT if self.chance(0.25) else cv2.INTER_CUBIC
        self.page = cv2.resize(dots, (self.width, self.height), interpolation=method).clip(0, 1)

    def store(self, shrink: bool, compress: bool, most: float = 3.8) -> None:
        """Saving at 70 to 300 dpi, perhaps as a JPEG, and enlarging to the model's scale again."""
        factor = self.random.choice([self.between(1.2, 3.8), self.between(2.4, 3.3)]) if shrink else 1
        factor = 1 + (factor - 1) * (most - 1) / 2.8
        self.page = self._shrunk(factor, factor).clip(0, 1)
        if self.chance(0.3):
            self.page = self.page ** self.log_between(0.7, 1.6)
        stored = self.pixels
        if compress:
            stored = compressed(stored, self.random.randint(30, 92))
        self.page = cv2.resize(stored, (self.width, self.height), interpolation=cv2.INTER_CUBIC) / np.float32(255)
        if factor > 2:
            self.kinds.add("blur")

    def _shrunk(self, across: float, down: float) -> Floats:
        method = cv2.INTER_AREA if self.chance(0.75) else cv2.INTER_LINEAR
        return cv2.resize(self.page, (round(self.width / across), round(self.height / down)), interpolation=method)
