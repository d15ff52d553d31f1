"""Fitting the chooser: examples from pages with truth, and a few small perceptrons."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from rapidfuzz import fuzz
from torch.nn import functional as F

from docclean.ocr.alignment import Homes, Place
from docclean.ocr.chooser import Weights
from docclean.ocr.features import Evidence, Features
from docclean.text import SURE, folded, tokens_of

MEMBERS, HIDDEN, STEPS, BATCH = 4, 48, 3000, 512
LINE_LIKENESS, SHORTEST_LINE = 65, 10  # percent, and characters: a shorter line would match anywhere
SLACK = 12  # characters on either side of a line's match

Examples = tuple[np.ndarray, np.ndarray]
"""Features, and for each word whether it is right and the share of its tokens that are."""


def examples(evidence: Evidence, truth: str, is_complete: bool) -> Examples:
    """Public truth omits stamps and footers, so a sure word in a line that it lacks teaches nothing."""
    rows, labels, features = [], [], Features(evidence)
    for place, known in _with_truth(evidence, truth):
        words = [offer.word for offers in place.values() for offer in offers]
        shares = [_share_right(word.text, known) for word in words]
        sure = sum(word.confidence >= SURE for word in words) + any(map(features.is_spared, words))
        if is_complete or max(shares) == 1 or sure < 2:
            rows += features.of(place)
            labels += [(share == 1, share) for share in shares]
    return np.array(rows, np.float32), np.array(labels, np.float32)


def _share_right(text: str, known: Counter[str]) -> float:
    tokens = Counter(tokens_of(text))
    return (tokens & known).total() / tokens.total() if tokens else 0.5


def _with_truth(evidence: Evidence, truth: str) -> Iterator[tuple[Place, Counter[str]]]:
    """Each place, with the tokens of the truth around its line."""
    homes, lines = Homes(evidence.strips), dict[int | None, list[Place]]()
    cells = [token for line in truth.splitlines() if len(line) < SHORTEST_LINE for token in tokens_of(line)]
    truth = " ".join(folded(truth.replace("\n", " \n")).split())
    for place in evidence.places():
        lines.setdefault(homes.of(next(iter(place.values()))[0].word), []).append(place)
    page = Counter(tokens_of(truth))
    in_words = Counter({token: count for token, count in page.items() if token[0].isalnum()})
    standing_alone = Counter([*cells, *(token for token in in_words if len(token) > 1 or token.isdigit())])
    for home, line in lines.items():
        line.sort(key=lambda place: next(iter(place.values()))[0].word.box[0])
        sources = {source for place in line for source in place}
        texts = [folded(" ".join(o.word.text for place in line for o in place.get(source, []))) for source in sources]
        matches = (
            fuzz.partial_ratio_alignment(text, truth) for text in texts if len(text) >= 0.7 * max(map(len, texts))
        )
        match = max(filter(None, matches), key=lambda match: match.score)
        if home is None or match.score < LINE_LIKENESS:
            known = Counter({token: count for token, count in in_words.items() if len(token) > 2})
        else:
            slack = SLACK if match.dest_end - match.dest_start >= SHORTEST_LINE else 1
            start, stop = (
                truth.rfind(" ", 0, max(match.dest_start - slack, 0)) + 1,
                truth.find(" ", match.dest_end + slack),
            )
            known = Counter(tokens_of(truth[start : stop if stop > 0 else None]))
            if slack == 1:
                known |= standing_alone
        yield from ((place, known) for place in line)


def fit(features: np.ndarray, labels: np.ndarray, seed: int = 0) -> Weights:
    torch.manual_seed(seed)
    x, y = torch.from_numpy(features), torch.from_numpy(labels)
    sizes = x.shape[1], HIDDEN, HIDDEN, 2
    weights = [torch.randn(MEMBERS, ins, outs).div(ins**0.5).requires_grad_() for ins, outs in zip(sizes, sizes[1:])]
    biases = [torch.zeros(MEMBERS, 1, outs, requires_grad=True) for outs in sizes[1:]]
    groups: list[dict[str, Any]] = [{"params": weights}, {"params": biases, "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, STEPS)
    for _ in range(STEPS):
        drawn = torch.randint(len(x), (MEMBERS, BATCH))
        hidden = x[drawn]
        for layer, (weight, bias) in enumerate(zip(weights, biases)):
            hidden = (hidden.relu() if layer else hidden) @ weight + bias
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(hidden, y[drawn]).backward()
        optimiser.step()
        schedule.step()
    parts = {"weight": weights, "bias": biases}
    return {f"{name}{layer}": part.detach().numpy() for name in parts for layer, part in enumerate(parts[name])}
