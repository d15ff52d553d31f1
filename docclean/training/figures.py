"""Charts, diagrams and shading: what is broad and pale like a watermark, but belongs to the page."""

from collections.abc import Callable
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw

from docclean.imaging.pixels import Pixels

FINE = 2  # figures are drawn enlarged and then shrunk, for smooth edges


def with_figure(page: Pixels, random: Random) -> Pixels:
    """The page's text stays on top, as labels do."""
    figure = _Figure(random, *page.shape[:2])
    parts: list[Callable[[], None]] = [
        figure.shading,
        figure.boxes,
        figure.bars,
        figure.curves,
        figure.dots,
        figure.field,
    ]
    for part in random.choices(parts, [9, 3, 2, 3, 1, 1], k=random.randint(1, 2)):
        part()
    page = page.copy()
    if random.random() < 0.3:
        page[random.randrange(len(page)) :] = 255
    return cv2.multiply(page, np.asarray(figure.image.reduce(FINE)), scale=1 / 255)


class _Figure:
    def __init__(self, random: Random, height: int, width: int) -> None:
        self.random, self.image = random, Image.new("RGB", (FINE * width, FINE * height), "white")
        self.draw = ImageDraw.Draw(self.image)

    def colour(self, darkest: int) -> tuple[int, ...]:
        planes = tuple(self.random.randint(darkest, 252) for _ in range(3))
        return planes if self.random.random() < 0.6 else planes[:1] * 3

    def spot(self) -> tuple[int, int]:
        return self.random.randint(-60, self.image.width), self.random.randint(-60, self.image.height)

    def shading(self) -> None:
        """A listing's or a table's background, which may fill the patch."""
        random, (x, y) = self.random, self.spot()
        left, top = random.choice([-99, -99, x]), random.choice([-99, -99, y])
        box = left, top, left + random.randint(200, 2000), top + random.randint(80, 2000)
        outline = random.choice([None, self.colour(0), self.colour(170)])
        fill = self.colour(random.choice([230, 230, 170]))
        self.draw.rounded_rectangle(box, random.choice([0, 0, 25]), fill, outline, random.randint(2, 8))

    def boxes(self) -> None:
        random, fill, outline = self.random, self.colour(120), self.random.choice([None, self.colour(0)])
        for _ in range(random.randint(1, 3)):
            x, y = self.spot()
            box, rule = (x, y, x + random.randint(90, 500), y + random.randint(90, 300)), random.randint(2, 12)
            if random.random() < 0.3:
                self.draw.ellipse(box, fill, outline, rule)
            else:
                self.draw.rounded_rectangle(box, random.randint(0, 40), fill, outline, rule)

    def bars(self) -> None:
        random, (x, y) = self.random, self.spot()
        fills, outline = [self.colour(30) for _ in range(random.randint(1, 3))], random.choice([None, "black"])
        wide, gap, level = random.randint(16, 150), random.randint(0, 70), random.random() < 0.3
        for number, start in enumerate(range(-random.randrange(wide), self.image.width, wide + gap)):
            length = random.randint(20, 700)
            box = (x, start, x + length, start + wide) if level else (start, y - length, start + wide, y)
            self.draw.rectangle(box, fills[number % len(fills)], outline, 3)

    def curves(self) -> None:
        random, width = self.random, self.random.randint(3, 22)
        grid, rule = self.colour(190), random.randint(2, 5)
        for at in range(random.randrange(99), self.image.width * random.randint(0, 1), random.randint(100, 400)):
            self.draw.line([(at, 0), (at, 9999), (9999, at), (0, at)], grid, rule)
        for _ in range(random.randint(1, 4)):
            xs = np.arange(-40, self.image.width + 200, random.choice([8, 30, 160]))
            waves = np.sin(xs / random.uniform(20, 400) + random.uniform(0, 6)) * random.uniform(0, 250)
            points = list(zip(xs.tolist(), (self.spot()[1] + waves + xs * random.gauss(0, 0.5)).tolist()))
            if random.random() < 0.2:
                self.draw.polygon([*points, (self.image.width, 9999), (0, 9999)], self.colour(120))
            self.draw.line(points, self.colour(0), width, "curve")

    def dots(self) -> None:
        fill, radius = self.colour(0), self.random.randint(5, 30)
        for _ in range(self.random.randint(3, 60)):
            self.draw.circle(self.spot(), radius, fill)

    def field(self) -> None:
        """A heat map, smooth or in cells."""
        noise, side = np.random.default_rng(self.random.getrandbits(32)), self.random.randint(2, 14)
        low, high = np.array(self.colour(0)), np.array(self.colour(100))
        values = Image.fromarray((low + noise.random((side, side, 1)) * (high - low)).astype(np.uint8))
        method = self.random.choice([Image.Resampling.NEAREST, Image.Resampling.BICUBIC])
        x, y = self.spot()
        self.image.paste(values.resize(self.image.size, method), (x - 200, y - 200))
