"""Scoring the pages in a ledger. Scores are kept there, and are taken again only when a truth file changes."""

from dataclasses import asdict
from typing import Any

from docclean.batch.find import Source
from docclean.batch.ledger import Ledger
from docclean.pipeline.record import Texts
from evaluation.metrics import TruthCounts, count_against, mismatch, word_error
from evaluation.truth import UnusableTruth, truth_of, truth_signature

READINGS = ("raw", "cleaned", "delivered")


def score_document(ledger: Ledger, source: Source, pages: int) -> None:
    # Pages that were scored before a count was added are scored again.
    signature = f"{len(TruthCounts._fields)} {truth_signature(source)}" if source.truth else ""
    if not (unscored := ledger.unscored(source.name, signature)):
        return
    try:
        truths, notes = truth_of(source, pages), {}
    except UnusableTruth as reason:
        truths, notes = None, {"truth_note": str(reason)}
    for number, facts in unscored:
        scores = score_page(ledger.texts(source.name, number), truths[number - 1] if truths else None) | notes
        ledger.put_scores(source.name, number, signature, scores, concern(facts, scores))


def score_page(texts: Texts, truth: str | None) -> dict[str, Any]:
    scores: dict[str, Any] = {} if texts.raw is None else {"mismatch": mismatch(texts.cleaned or "", texts.raw)}
    for reading, text in asdict(texts).items():
        if truth is not None and text is not None:
            counts = count_against(truth, text)
            scores |= {f"{reading}_{name}": count for name, count in counts._asdict().items()}
            scores[f"{reading}_word_error"] = float(word_error(counts.right, counts.found, counts.wanted))
            scores[f"{reading}_token_error"] = float(
                word_error(counts.right_tokens, counts.found_tokens, counts.wanted_tokens)
            )
    return scores


def concern(facts: dict[str, Any], scores: dict[str, Any]) -> float:
    """How much a page needs a person: its word error if that is known, or else the error to expect."""
    if facts["flags"]:
        return 200
    if "delivered_word_error" in scores:
        return float(scores["delivered_word_error"])
    if facts["kind"] in ("blank", "unread"):
        # Marks may be a picture, but they may also be text that nothing could read.
        return 50.0 * (facts["kind"] == "unread")
    return 100.0 - (facts["confidence"] or 100)
