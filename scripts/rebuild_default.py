"""Rebuild the shipped weights: rebuild_default.py TRAIN WORK. See docs/model-card.md for what TRAIN holds.

Runs are bounded by time, so another machine gives a like model, not the same bytes. Finished runs are not repeated.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from typing import Literal

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from docclean.model.catalogue import locate
from docclean.model.checkpoint import Checkpoint
from docclean.model.generators import EXPERTS
from docclean.training.material import Material, draw_pairs
from docclean.training.pruning import pruned
from docclean.training.settings import ObjectiveName, TrainingSettings
from docclean.training.train import train

RUNS: list[tuple[ObjectiveName | Literal["prune"], float]] = [
    ("recogniser", 16),
    ("paired", 27),
    ("paired", 10),
    ("both", 6),
    ("recogniser", 12),
    ("prune", 0),
    ("recogniser", 28),
    ("paired", 62),
    ("recogniser", 38),
    ("both", 7),
    ("unblender", 8),
    ("unblender", 85),
]


def prototype(target: Path) -> Path:
    """The first weights in the repository's history: stage 1 from scratch on a GPU, without the erasing head."""

    def git(*arguments: str) -> bytes:
        return subprocess.check_output(["git", *arguments], cwd=locate("default").parent)

    commit = git("log", "--diff-filter=A", "--format=%H", "--", "default.safetensors").split()[-1].decode()
    target.write_bytes(git("show", f"{commit}:./default.safetensors"))
    with safe_open(target, "pt") as file:
        about = file.metadata()
    head = {
        "generators.0.erase_head.weight": torch.zeros(16, 64, 1, 1),
        "generators.0.erase_head.bias": torch.zeros(16),
    }
    save_file({name: tensor.clone() for name, tensor in load_file(target).items()} | head, target, about)
    return target


def prune(model: Path, target: Path) -> None:
    torch.manual_seed(0)
    checkpoint = Checkpoint.load(model)
    checkpoint.network = pruned(checkpoint.network, draw_pairs(Material(), Random(0), 64).noisy / 255, EXPERTS)
    checkpoint.save(target)


def main(corpus: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    model = prototype(work / "prototype.safetensors")
    for seed, (objective, minutes) in enumerate(RUNS):
        result = work / f"{seed}-{objective}.safetensors"
        if result.exists():
            pass
        elif objective == "prune":
            prune(model, result)
        else:
            settings = TrainingSettings(
                init=str(model),
                objective=objective,
                minutes=minutes,
                seed=seed,
                noisy=[corpus / name for name in ("receipts", "typescripts", "tobacco") if objective != "unblender"],
                clean=[corpus / name for name in ("papers", "forms-and-reports") if objective != "recogniser"],
                out=work / "current.safetensors",  # one name, so that every run shares the labelled lines
            )
            print(train(settings).history[-1])
            settings.out.rename(result)
        model = result
    shutil.copy(model, locate("default"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
