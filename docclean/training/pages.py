"""Small typeset pages whose every word is known, so that the chooser can learn where there is none."""

import functools
import itertools
from collections.abc import Iterator
from random import Random

import numpy as np
import wordfreq
from PIL import Image, ImageDraw

from docclean.imaging.pixels import Pixels, drop_empty_colour, rescale
from docclean.training import supplies, wording
from docclean.training.damage import Damage
from docclean.training.typeset import HIGHLIGHTERS, PALE_INKS

WIDTH, HEIGHT = 1280, 640
LANGUAGES = {"en": 16, "de": 2, "fr": 2, "es": 1, "pt": 1, "sv": 1, "da": 1}


def typeset_page(random: Random) -> tuple[Pixels, str]:
    """A damaged page, and its text."""
    page, text, plain = _clean_page(random)
    damage, back = Damage(page, random), _clean_page(random)[0][..., 1]
    match random.choices(["scan", "good scan", "one kind"], [5, 4, 2])[0]:
        case "scan":
            damage.scan(plain, back)
        case "good scan":
            damage.good_scan(plain, back)
        case _:
            damage.only(random.choice(["salt_pepper", "blur", "watermark", "watermark"]))
    return drop_empty_colour(rescale(damage.pixels, random.choice([1, 1, 0.67, 0.5, 0.36]))), text


def _clean_page(random: Random) -> tuple[Pixels, str, bool]:
    """The last is whether it is black on white."""
    image, plain = Image.new("RGB", (WIDTH, HEIGHT), "white"), random.random() < 0.75
    draw, lines, y = ImageDraw.Draw(image), [], 30
    language = random.choices(list(LANGUAGES), list(LANGUAGES.values()))[0]
    family = random.choices([supplies.COMMON, supplies.TYPEWRITER, supplies.TILL, supplies.PRINT], [5, 3, 1, 2])[0]
    right = WIDTH - 30 - _with_a_picture(image, random, plain)
    if right == WIDTH - 30 and random.random() < 0.2:
        right, lines = right - 100, [_up_the_margin(image, random, language)]
    while y < HEIGHT - 90:
        path, size = random.choice(family), random.randint(30, 44)
        face, is_table = supplies.font(path, size), random.random() < 0.35
        ink = (0, 0, 0) if plain or random.random() < 0.6 else random.choice(PALE_INKS)
        words = (word for word in _words(random, language) if supplies.characters(path).issuperset(word))
        figures = (
            text for text in iter(lambda: wording.figure(random), None) if supplies.characters(path).issuperset(text)
        )
        case, ruled = (str.upper if random.random() < 0.25 else str.strip), is_table and random.random() < 0.4
        for _ in range(random.randint(2, 5)):
            if y > HEIGHT - 70:
                break
            if not plain and ink == (0, 0, 0) and random.random() < 0.25:
                draw.rectangle((random.randint(30, 400), y, right - 100, y + size * 1.15), random.choice(HIGHLIGHTERS))
            if is_table:
                cells = [
                    case(next(words)),
                    *itertools.islice(figures, 2),
                    str(random.randrange(1, 10 ** random.randint(1, 3))),
                ]
                if random.random() < 0.25:
                    cells[:3] = [f"{cells[0]} {random.choice(['.', '. ', '_']) * 24}".strip(), "", ""]
                for cell, x, anchor in zip(cells, (0.04, 0.55, 0.85, 1), ("la", "ra", "ra", "ra")):
                    draw.text((x * right, y), cell, ink, face, anchor)
                lines.append(" ".join(cells))
            else:
                line = ""
                while (
                    face.getlength(longer := f"{line} {case(next(figures if random.random() < 0.12 else words))}")
                    < right - 50
                ):
                    line = longer
                draw.text((40, y), line, ink, face)
                lines.append(line)
            y += round(size * (1.6 if ruled else 1.25))
            if ruled:
                draw.line((30, y - 8, right, y - 8), ink, 2)
        y += random.choice([0, 15, 40])
    return np.asarray(image), "\n".join(lines), plain


def _up_the_margin(image: Image.Image, random: Random, language: str) -> str:
    """Or down it. Returns the line."""
    path, line = random.choice(supplies.COMMON), ""
    face, words = supplies.font(path, 34), filter(supplies.characters(path).issuperset, _words(random, language))
    while face.getlength(longer := f"{line} {next(words)}") < HEIGHT - 60:
        line = longer
    ImageDraw.Draw(mask := Image.new("L", (HEIGHT, 60))).text((20, 8), line, 255, face)
    image.paste("black", (WIDTH - 80, 0), mask.rotate(random.choice([90, -90]), expand=True))
    return line


def _with_a_picture(image: Image.Image, random: Random, plain: bool) -> int:
    """Now and then a photograph or a scribble at the right. Returns the width that it takes."""
    if random.random() < 0.7:
        return 0
    if plain:
        x, y = np.cumsum([[random.gauss(0, 14) for _ in range(90)] for _ in "xy"], 1)
        points = zip((WIDTH - 120 + x.clip(-90, 90)).tolist(), (HEIGHT / 2 + 2 * y).tolist())
        ImageDraw.Draw(image).line(list(points), "black", 3, "curve")
    else:
        image.paste(random.choice(supplies.photographs()), (WIDTH - 220, random.randint(-100, 200)))
    return 230


@functools.cache
def _commonest(language: str) -> list[str]:
    return wordfreq.top_n_list(language, 25_000, "small")


@functools.cache
def _accented(language: str) -> list[str]:
    return [word for word in _commonest(language) if not word.isascii()]


def _words(random: Random, language: str) -> Iterator[str]:
    """About as frequent as they are in the language, with names from others among them."""
    while True:
        is_name = random.random() < 0.08
        common = _accented(random.choice(list(LANGUAGES)[1:])) if is_name else _commonest(language)
        word = common[int(len(common) ** random.uniform(0.5 * is_name, 1)) - 1]
        word = word.capitalize() if is_name or random.random() < 0.12 else word
        if random.random() < 0.04:
            word = random.choice(["({})", '"{}"', "{}®", "{}™", "{}'s", "[{}]", "{}*"]).format(word)
        yield word + random.choices(["", *",.:;?!"], [80, 8, 7, 2, 1, 0.4, 0.4])[0]
