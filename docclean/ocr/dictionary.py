"""Common English words, from SCOWL."""

import functools
from pathlib import Path


@functools.cache
def dictionary() -> list[str]:
    return Path(__file__).with_name("words.txt").read_text(encoding="utf-8").split()


@functools.cache
def _folded() -> frozenset[str]:
    return frozenset(map(str.casefold, dictionary()))


def is_word(text: str) -> bool:
    return text.casefold() in _folded()
