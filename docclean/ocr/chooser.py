"""The delivered words: in each place, those of the reading with the most right letters to expect over wrong ones."""

import functools
import itertools
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from docclean.ocr.alignment import Place
from docclean.ocr.features import BEYOND_ASCII, CLEANED, RAW, SKIMMED, TUNED, WORD, Evidence, Features
from docclean.text import Word, joined, overlap, tokens_of

WEIGHTS = Path(__file__).with_name("chooser.safetensors")
BEYOND_DOUBT, CERTAIN = 90, 98.5  # an engine's own confidence
WORTH_KEEPING = 0.25  # a token's chance. Below a half, since a lost word does more harm than a stray one.
DOUBLED = 0.6  # overlap; neighbours in a line share far less

Weights = dict[str, np.ndarray]
"""Of a few small perceptrons, stacked: weight0, bias0 and so on."""


@functools.cache
def shipped() -> Weights:
    return load_file(WEIGHTS)


def chances(rows: np.ndarray, weights: Weights) -> np.ndarray:
    """(N, 2): that the whole word is right, and that any one token of it is."""
    x = rows[None]
    for layer in range(len(weights) // 2):
        x = (x.clip(0) if layer else x) @ weights[f"weight{layer}"] + weights[f"bias{layer}"]
    return 0.5 + np.tanh(x.mean(0) / 2) / 2


def choose(evidence: Evidence, weights: Weights | None = None) -> list[Word]:
    """Each word's confidence is its chance of being right."""
    found, features = evidence.places(), Features(evidence)
    rows = np.array([row for place in found for row in features.of(place)], np.float32)
    odds = iter(chances(rows, weights or shipped()).tolist() if found else [])
    chosen = []
    for place in found:
        judged = {source: list(itertools.islice(odds, len(offers))) for source, offers in place.items()}
        words = {source: [offer.word for offer in offers] for source, offers in place.items()}
        gains = {s: sum(_gain(word, chance) for word, (_, chance) in zip(words[s], judged[s])) for s in place}
        is_spared = any(map(features.is_spared, words.get(SKIMMED, [])))
        agreed = [SKIMMED] if is_spared and len(place) == 1 else _beyond_doubt(place, bool(evidence.language.missing))
        best = max(agreed or place, key=gains.__getitem__)
        if agreed or gains[best] > 0 or any(chance > WORTH_KEEPING for _, chance in judged[best]):
            chosen += _once(
                [replace(word, confidence=round(100 * whole, 1)) for word, (whole, _) in zip(words[best], judged[best])]
            )
    return chosen


def _gain(word: Word, chance: float) -> float:
    """By letters: by tokens, a reading would gain by splitting a word."""
    return len(word.text) * (chance - 0.5)


def _beyond_doubt(place: Place, lacks_language: bool) -> list[str]:
    """Sure readings that agree. The tuned recogniser is sure of nearly everything, so it has no say here."""
    said = {source: joined([offer.word for offer in offers]).text for source, offers in place.items()}
    least = {source: min(offer.word.confidence for offer in offers) for source, offers in place.items()}
    sure = [source for source in place if least[source] >= BEYOND_DOUBT and source != TUNED]
    of_tesseract = {said[source] for source in sure if source in (RAW, CLEANED)}
    agreed = [one for one in sure if sum(said[other] == said[one] for other in sure) > 1]
    # Without Tesseract, only in a figure or a code: a word may be known to be wrong.
    agreed = [one for one in agreed if said[one] in of_tesseract or not (of_tesseract or WORD.fullmatch(said[one]))]
    if set(agreed) == {RAW, CLEANED}:
        # These share its blind spots: O for 0, and every accent that its language lacks.
        if lacks_language:
            return []
        rivals = (source for source in sure if source not in (RAW, CLEANED))
        agreed += [s for s in rivals if least[s] >= CERTAIN or set(BEYOND_ASCII.findall(said[s])) - set(said[RAW])]
    # Engines lose signs far more often than two of them invent the same one.
    signs = {source: Counter(tokens_of(said[source])) for source in agreed}
    return [source for source in agreed if not any(signs[source] < others for others in signs.values())]


def _once(words: list[Word]) -> list[Word]:
    """Where two lines of one reading overlap, it holds a word twice."""
    kept: list[Word] = []
    for word in sorted(words, key=lambda word: -word.confidence):
        if not any(overlap(word, other) > DOUBLED and word.text in other.text for other in kept):
            kept.append(word)
    return kept
