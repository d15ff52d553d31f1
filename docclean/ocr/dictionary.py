"""Common English words, from SCOWL."""

import functools
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein


@functools.cache
def dictionary() -> list[str]:
    return Path(__file__).with_name("words.txt").read_text(encoding="utf-8").split()


@functools.cache
def _folded() -> frozenset[str]:
    return frozenset(map(str.casefold, dictionary()))


def is_word(text: str) -> bool:
    return text.casefold() in _folded()


def words_like(text: str) -> list[str]:
    """The nearest words, within an edit for every three letters, in lower case."""
    edits = min(len(text) // 3, 3)
    found = process.extract(
        text.casefold(), _of_length(len(text)), scorer=Levenshtein.distance, score_cutoff=edits, limit=12
    )
    return [word for word, _, _ in found]


@functools.cache
def _of_length(letters: int) -> list[str]:
    return sorted(word for word in _folded() if abs(len(word) - letters) <= 1)
