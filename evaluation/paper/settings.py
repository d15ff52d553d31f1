"""What to compare. This one model feeds the command line, the flow and the library."""

from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Baseline = Literal["raw", "resized", "sauvola", "ocrmypdf", "rapidocr"]


class EvaluationSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    model: list[str] = ["default"]
    """'default' or the path of a checkpoint. May be repeated; the others are compared with the first."""
    baseline: list[Baseline] = ["resized", "sauvola", "ocrmypdf", "rapidocr"]
    """Rows without a network. Raw is always there, and OCRmyPDF only if it is installed. May be repeated."""
    pages: int | None = Field(default=None, ge=1)
    """At most this many pages of each dataset, evenly spaced."""
    damage: bool = False
    """Also test born-digital pages untouched, and under each kind of damage at three strengths."""
    lang: str = "auto"
    """'auto' finds each page's language, for every row alike. Or name those to choose among."""
    device: str = "auto"
    """'auto', 'cpu', 'cuda' or 'cuda:N'."""
    workers: int | None = Field(default=None, ge=1)
    """Pages in progress at once. By default one for each core."""

    @property
    def named_models(self) -> dict[str, str]:
        """Checkpoints go by their file's stem, or by their path if that would not tell them apart."""
        stems = [*(Path(model).stem for model in self.model), *get_args(Baseline), "original"]
        return {stem if stems.count(stem) == 1 else model: model for stem, model in zip(stems, self.model)}
