"""Endless text of the sorts that business papers hold. It has to look like language, not to mean anything."""

import string
from collections.abc import Iterator
from random import Random

from docclean.ocr.dictionary import dictionary

FREQUENT = (
    "the the the of of and and to to a a in in is was that for it with as on be at by this had not are from or have an "
    "they which one you were all we their has been if more no will would can who so out up its into than only other "
    "I he she his her our any each such these may shall must also after before about between under per much since"
)
CLERICAL = (
    "date name number no. total amount tax item price qty unit net cash change due paid account address phone fax tel "
    "from to subject re: cc: page form code time sum member summary company inc. ltd. dept. mr. mrs. dr. mm mg kg cm"
)


def figure(random: Random) -> str:
    number = random.randrange(10 ** random.randint(1, 6))
    digits = "".join(random.choices(string.digits + "00", k=random.randint(2, 10)))
    letters = "".join(random.choices(string.ascii_uppercase, k=random.randint(1, 3)))
    return random.choice(
        [
            *[str(number), str(number % 10), f"{number / 100:.2f}", f"{number % 2000 / 100:.2f}", digits] * 2,
            f"{number:,}",
            f"{random.choice('$$$£€#@-')}{number / 100:,.2f}",
            f"({number % 1000})",
            f"{number % 1000 / 10}%",
            f"{random.randint(1, 31):02}/{random.randint(1, 12):02}/{random.randint(1930, 2040)}",
            f"{random.randint(1, 12)}-{random.randint(1, 31)}-{random.randint(0, 99):02}",
            f"{random.randint(0, 23)}:{random.randint(0, 59):02}",
            f"{number % 1000}-{digits}",
            letters + digits[: random.randint(1, 8)],
            f"{letters[:2]}{number % 2000 / 100:.2f}",
            digits[:4] + random.choice(["", "-"]) + letters,
            letters,
            random.choice("*#&@§=+x:/-—"),
        ]
    )


def words(random: Random, figures: float) -> Iterator[str]:
    """`figures` is the share of numbers and codes."""
    pools = [FREQUENT.split(), CLERICAL.split(), dictionary()]
    while True:
        if random.random() < figures:
            yield figure(random)
            continue
        word = random.choice(random.choices(pools, [max(0.6 - figures, 0.1), figures / 2, 0.5])[0])
        if random.random() < 0.15:
            word = word.capitalize()
        if random.random() < 0.03:
            word = word.translate(str.maketrans(*random.choice(["eé", "eè", "aä", "oö", "uü", "nñ", "cç", "aà"])))
        if random.random() < 0.03:
            word = random.choice(["({})", '"{}"', "{}'s", "“{}”", "{}’s", "{}-up", "{}/or"]).format(word)
        yield word + random.choices(["", *",.:;?!"], [80, 8, 8, 3, 1, 0.3, 0.3])[0]
