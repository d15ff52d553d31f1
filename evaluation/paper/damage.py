"""Damage for test pages at 300 dpi. It shares no code, font or word with the damage that training uses."""

from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageFont

from docclean.imaging.pixels import Pixels, drop_empty_colour

FONTS = sorted(Path(__file__).with_name("fonts").glob("*.woff"))
WORDS = ["ENTWURF", "BROUILLON", "BORRADOR", "Vertraulich", "PREPRINT", "Riservato", "KOPIE", "UNREVIEWED", "Utkast"]
COLOURS = ["gray", "lightgray", "red", "purple", "blue"]
PAPER_OPACITY = 0.1, 0.6
STRENGTHS = {
    "salt_pepper": (0.02, 0.06, 0.12),  # share of pixels
    "blur": (2.0, 2.75, 3.5),  # sigma
    "fade": (0.45, 0.28, 0.16),  # contrast left
    "watermark": (0.2, 0.4, 0.6),  # opacity
}


def watermarked(page: Pixels, random: Random, opacity: tuple[float, float] = PAPER_OPACITY) -> Pixels:
    """The paper's procedure: a mark in each cell of a 4 x 2 grid, with its font, text, size, angle and colour drawn."""
    image = Image.fromarray(page).convert("RGB")
    for row in range(4):
        for column in range(2):
            size = max(round(random.uniform(110, 230) * image.width / 2550), 8)
            face, word = ImageFont.truetype(random.choice(FONTS), size), random.choice(WORDS)
            mark = Image.new("L", (round(face.getlength(word)), round(1.3 * size)))
            ImageDraw.Draw(mark).text((0, 0), word, round(255 * random.uniform(*opacity)), face)
            mark = mark.rotate(random.choice([0, 45, -45]), Image.Resampling.BICUBIC, expand=True)
            x, y = (2 * column + 1) * image.width // 4, (2 * row + 1) * image.height // 8
            image.paste(ImageColor.getrgb(random.choice(COLOURS)), (x - mark.width // 2, y - mark.height // 2), mark)
    return np.asarray(image)


def damaged(page: Pixels, kind: str, strength: int, random: Random) -> Pixels:
    """`strength` is 1, 2 or 3."""
    amount, noise = STRENGTHS[kind][strength - 1], np.random.default_rng(random.getrandbits(32))
    if kind == "watermark":
        return watermarked(page, random, (amount, amount))
    if kind == "blur":
        return np.asarray(Image.fromarray(page).filter(ImageFilter.GaussianBlur(amount)))
    planes, luck = np.atleast_3d(page), noise.random((*page.shape[:2], 1), np.float32)
    if kind == "salt_pepper":
        result = np.where(luck < amount / 2, 0, np.where(luck > 1 - amount / 2, 255, planes))
    else:
        # Ink fades in patches and in grains, and more to one side of the page.
        patches = Image.fromarray(noise.uniform(0.7, 1.3, (40, 30)).astype(np.float32)).resize(page.shape[1::-1])
        left = amount * np.asarray(patches) * np.linspace(0.6, 1.4, page.shape[1], dtype=np.float32)
        result = 255 - (255 - planes) * (left[..., None] * (0.6 + 0.8 * luck)).clip(0, 1)
    return drop_empty_colour(result.round().astype(np.uint8).reshape(page.shape))
