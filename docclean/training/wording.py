"""Endless text of the sorts that business papers hold. It has to look like language, not to mean anything."""

import string
from collections.abc import Iterator
from random import Random

from docclean.training.dictionary import dictionary

FREQUENT = (
    "the the the of of and and to to a a in in is was that for it with as on be at by this had not are from or have an "
    "they which one you were all we their has been if more no will would can who so out up its into than only other "
    "I he she his her our any each such these may shall must also after before about between under per much since"
)
CLERICAL = (
    "date name number no. total amount tax item price qty unit net cash change due paid account address phone fax tel "
    "from to subject re: cc: page form code time sum member summary company inc. ltd. dept. mr. mrs. dr. mm mg kg cm"
)


ACCENTED = {
    "a": "àâäáãå",
    "c": "ç",
    "e": "éééèêë",
    "i": "îïí",
    "n": "ñ",
    "o": "öôóõø",
    "s": "ß",
    "u": "üùûú",
    "y": "ÿý",
}
IDENTIFIER_CHARACTERS = string.ascii_uppercase + string.digits * 3 + "00OOI1"
SIGNS = "*#&@§=+x:/-—–<>|\\^~_%°®©™±×÷€£¥$[]{}()«»!?µ½·"


def address(random: Random) -> str:
    """Of a mailbox, a site or a file, or the name of a variable."""
    first, second, third = (word.lower() for word in random.choices(dictionary(), k=3))
    forms = ["{}_{}@{}.com", "{}.{}@{}.org", "www.{}-{}.net/{}", "{}_{}_{}", "/{}/{}_{}.pdf", "{}?{}={}&", "{}\\{}\\{}"]
    return random.choice(forms).format(first[:5], second[:5], third[:5])


def identifier(random: Random) -> str:
    """An account or a serial number: letters and digits in any order, rich in those that look alike."""
    count = random.choice([1, 2, 2, 3, 5])
    groups = ("".join(random.choices(IDENTIFIER_CHARACTERS, k=random.randint(3, 5))) for _ in range(count))
    return random.choice(["", "", "-", "/"]).join(groups)


def accented(word: str, random: Random) -> str:
    return "".join(random.choice(ACCENTED[c]) if c in ACCENTED and random.random() < 0.35 else c for c in word)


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
            *random.choices(SIGNS, k=2),
            *[f"{random.choice('--–+<>=~±')}{number % 100_000 / 100:.2f}"] * 3,
            random.choice(["{}-", "({})", "{}€", "{}°", "[{}]"]).format(
                f"{number / 100:.2f}".replace(".", random.choice(".,"))
            ),
            f"{letters}{random.choice('_/#.')}{digits[:4]}{random.choice('_-/')}{letters[::-1]}",
            address(random),
            *[identifier(random)] * 3,
        ]
    )


def words(random: Random, figures: float) -> Iterator[str]:
    """`figures` is the share of numbers and codes."""
    pools = [FREQUENT.split(), CLERICAL.split(), dictionary()]
    accents = random.choice([0.02, 0.02, 0.5])
    while True:
        if random.random() < figures:
            yield figure(random)
            continue
        word = random.choice(random.choices(pools, [max(0.6 - figures, 0.1), figures / 2, 0.5])[0])
        if random.random() < 0.15:
            word = word.capitalize()
        if random.random() < accents:
            word = accented(word, random)
        if random.random() < 0.05:
            forms = ["({})", '"{}"', "{}'s", "“{}”", "{}’s", "{}-up", "{}/or", "l'{}", "«{}»", "{}®", "{}-", "[{}]"]
            word = random.choice(forms).format(word)
        yield word + random.choices(["", *",.:;?!"], [80, 8, 8, 3, 1, 0.3, 0.3])[0]
