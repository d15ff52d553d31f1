"""The recipe of the default model: train_default.py TRAIN WORK [--init CHECKPOINT]. See docs/model-card.md.

Stages are bounded by time, so another machine gives a like model, not the same bytes. Finished ones are not repeated.
"""

import argparse
from pathlib import Path

from docclean.training.settings import ObjectiveName, TrainingSettings
from docclean.training.train import train

SCANS = "receipts typescripts french-typescripts french-books letters contracts reports tobacco".split()
DIGITAL = ["papers", "forms-and-reports"]
SHARES: dict[ObjectiveName, float] = {"paired": 0.6, "both": 0.06, "recogniser": 0.17, "unblender": 0.17}


def train_default(corpus: Path, work: Path, minutes: float, init: str | None) -> Path:
    for seed, (objective, share) in enumerate(SHARES.items()):
        result = work / f"{objective}.safetensors"
        if not result.exists():
            settings = TrainingSettings(
                init=init,
                objective=objective,
                minutes=share * minutes,
                lang="eng+fra+deu",
                seed=seed,
                noisy=[corpus / name for name in SCANS if objective != "unblender"],
                clean=[corpus / name for name in DIGITAL if objective != "recogniser"],
                out=work / "current.safetensors",  # one name, so that every stage shares the labelled lines
            )
            print(train(settings).history[-1], flush=True)
            settings.out.rename(result)
        init = str(result)
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--minutes", type=float, default=120, help="for all stages, reading the pages included")
    parser.add_argument("--init", help="go on from this checkpoint")
    print(train_default(**vars(parser.parse_args())))
