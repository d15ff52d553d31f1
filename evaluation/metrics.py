"""Counts that compare one text with another. They are pooled before any rate is taken."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import jiwer
import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from docclean.text import folded, tokens_of

PSNR_CAP = 60.0  # identical images would give infinity, which has no mean


class TruthCounts(NamedTuple):
    right: int
    """Words that the reading and the truth share, in any order."""
    found: int
    wanted: int
    wrong_digits: int
    """Digits in words of the reading that the truth does not have."""
    word_edits: int
    words: int
    character_edits: int
    characters: int
    right_tokens: int
    """Tokens are words, whole figures and signs."""
    found_tokens: int
    wanted_tokens: int


def bag_of_words(text: str) -> Counter[str]:
    """Case-folded runs of letters and digits. A word that is hyphenated across lines is one word."""
    return Counter(re.findall(r"[^\W_]+", folded(text)))


def word_edits(reference: str, other: str) -> int:
    if not reference.split() or not other.split():
        return len(reference.split()) + len(other.split())
    alignment = jiwer.process_words(" ".join(reference.split()), " ".join(other.split()))
    return alignment.substitutions + alignment.deletions + alignment.insertions


def mismatch(reference: str, other: str) -> float:
    """The paper's relative word mismatch, in percent. Any words at all against an empty reference are 100."""
    words = len(reference.split())
    return 100 * word_edits(reference, other) / words if words else 100.0 * bool(other.split())


def count_against(truth: str, reading: str) -> TruthCounts:
    wanted, found = bag_of_words(truth), bag_of_words(reading)
    wanted_tokens, found_tokens = Counter(tokens_of(truth)), Counter(tokens_of(reading))
    wrong_digits = sum(count * sum(map(str.isdigit, word)) for word, count in (found - wanted).items())
    truth, reading = (" ".join(unicodedata.normalize("NFKC", text).casefold().split()) for text in (truth, reading))
    return TruthCounts(
        (wanted & found).total(),
        found.total(),
        wanted.total(),
        wrong_digits,
        word_edits(truth, reading),
        len(truth.split()),
        Levenshtein.distance(truth, reading),
        len(truth),
        (wanted_tokens & found_tokens).total(),
        found_tokens.total(),
        wanted_tokens.total(),
    )


def word_error(right: NDArray | float, found: NDArray | float, wanted: NDArray | float) -> NDArray:
    """1 - F1, in percent, of words or of tokens. Nothing read on an empty page is no error."""
    total = np.add(found, wanted)
    return 100 * (total - np.multiply(2, right)) / np.maximum(total, 1)


def psnr(original: NDArray[np.uint8], other: NDArray[np.uint8]) -> float:
    """A grey image stands for three equal planes."""
    difference = np.subtract(np.atleast_3d(original), np.atleast_3d(other), dtype=np.float32)
    error = float(np.square(difference, out=difference).mean(dtype=np.float64))
    return min(float(10 * np.log10(255**2 / error)), PSNR_CAP) if error else PSNR_CAP
