"""What a checkpoint says of its network, and the sizes that its inputs have. None of it needs torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from safetensors import SafetensorError, safe_open

from docclean.errors import SetupError
from docclean.imaging.geometry import Box

FORMAT_VERSION = 4
PATCH, SMALL_PATCH = 256, 96  # the paper's, and the unpaired objective's on a CPU
EXPERTS = (64, 48, 32, 32, 32, 32, 48, 80, 64)  # given as many as each block is wide, training shut the rest
LINE_HEIGHT, FRAME = 36, 3  # pixels that the recogniser sees: down, and across for each output
LINE_WIDTH_STEP = 48  # few distinct sizes keep kernels cached
INK_AND_PAPER = 0.02, 0.8  # quantiles of a line in the scan


@dataclass(frozen=True)
class Architecture:
    generator: Literal["fast", "resnet", "rednet", "degan"] = "fast"
    gated: bool = False
    classifier: bool = False
    """Whether the classifier is trained."""
    routed: bool = False
    """One generator for each kind of damage, chosen by the classifier."""
    lettering: bool = False
    """Whether the lettering plane and the map of damage are trained."""
    characters: str = ""
    """What the tuned line recogniser can spell; empty if there is none."""
    experts: tuple[int, ...] = EXPERTS
    """In each block of the fast generator."""
    unblender: bool = False
    """Whether it has one, for watermarks on pages with no other damage."""
    window: int = 0
    """The side of the patches that the unpaired objective trained it on, and that its embedder sees one at a time."""

    @property
    def needs_window(self) -> bool:
        return self.generator == "fast" and (self.gated or self.routed) and not self.lettering

    @property
    def works_on_patches(self) -> bool:
        return self.generator in ("resnet", "degan")


def describe(checkpoint: Path) -> tuple[Architecture, list[dict[str, Any]]]:
    """With the history of its training."""
    with opening(checkpoint), safe_open(checkpoint, "numpy") as file:
        about = json.loads((file.metadata() or {})["docclean"])
        if about["format"] > FORMAT_VERSION:
            raise SetupError(f"{checkpoint} was written by a newer docclean.", "Upgrade docclean.")
        experts = tuple(about["architecture"].pop("experts"))
        architecture, history = Architecture(**about["architecture"], experts=experts), about["history"]
        if about["format"] == 3 and architecture.needs_window and history:  # the device decided it
            architecture = replace(architecture, window=SMALL_PATCH if "CPU" in history[-1]["device"] else PATCH)
        return architecture, history


@contextmanager
def opening(checkpoint: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise SetupError(
            f"{checkpoint} is not a whole docclean checkpoint ({error}).", "Use a file that `docclean train` wrote."
        ) from error


def window_around(box: Box, above: float = 0.5, below: float = 0.5) -> Box:
    """A line's box with the margins that Tesseract gives it. Training varies `above` and `below` from 0 to 1."""
    left, top, right, bottom = box
    tall = max(bottom - top, 18)
    return left - 5, bottom - tall * (1.03 + 0.2 * above) - 2, right + 6, bottom + tall * (0.03 + 0.24 * below) + 2
