"""What a training run is asked to do. This one model feeds the command line, the flow and the library."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

SystemName = Literal[
    "moe",
    "moe-resnet",
    "moe-no-classifier",
    "moe-autoencoder",
    "cyclegan",
    "cyclegan-sequential",
    "cyclegan-per-noise",
    "rednet",
    "degan",
]
ObjectiveName = Literal["auto", "paired", "both", "unpaired", "recogniser", "unblender"]


class TrainingSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    system: SystemName = "moe"
    """Which system to train."""
    noisy: list[Path] = []
    """A folder of real scans. Subfolders named salt_pepper, blur, fade and watermark label them. May be repeated."""
    clean: list[Path] = []
    """A folder of clean PDFs or images. Without one, typeset pages serve. May be repeated."""
    lang: str = "eng"
    """The languages of the scans, such as fr or eng,deu."""
    minutes: float = Field(default=10, gt=0)
    """The time allowed, set-up included."""
    steps: int | None = Field(default=None, gt=0)
    """Stop after this many steps, and schedule by them, so that the same seed gives the same weights."""
    out: Path = Path("model.safetensors")
    """The checkpoint to write. Curves, sample pictures and the state for resuming go in OUT.training."""
    init: str | None = None
    """Start from 'default' or from a checkpoint."""
    objective: ObjectiveName = "auto"
    """For moe: 'paired', 'both', 'recogniser' or 'unblender' (stages 1 to 4), or the paper's 'unpaired' alone."""
    generator: Literal["fast", "resnet"] | None = None
    """Another generator for one of the cycle-GAN systems."""
    seed: int = 0
    """Seeds the weights and every batch."""
    device: str = "auto"
    """'auto', 'cpu', 'cuda' or 'cuda:N'."""
