"""How a folder is processed. This one model feeds the command line, the flow's parameters and the library."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from docclean.model.catalogue import fingerprint


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    model: str = "default"
    """'default' or the path of a checkpoint."""
    lang: str = "eng"
    """Tesseract's languages, such as deu or eng+fra."""
    device: str = "auto"
    """'auto', 'cpu', 'cuda' or 'cuda:N'."""
    workers: int | None = Field(default=None, ge=1)
    """Pages in progress at once. By default one for each core, or for each thread of a Dask cluster."""
    compare: bool = True
    """Read every raw page too. --no-compare is quicker: it cleans at a smaller size, and reads raw only if unsure."""
    show: Literal["original", "cleaned"] = "original"
    """Which pixels the searchable PDF shows."""
    keep_pages: bool = False
    """Also write the restored pages as PNG."""
    hocr: bool = False
    """Also write hOCR."""
    redo: Literal["nothing", "failed", "all"] = "nothing"
    """What to process again although it has not changed."""
    prune: bool = False
    """Remove the outputs of files that are gone or have since failed, and their text in the ledger."""
    ocr_timeout: float = Field(default=120, gt=0)
    """Seconds for one reading of a page; pages over 10 megapixels get more in proportion."""
    engine: Literal["resident", "command"] = "resident"
    """A Tesseract that stays loaded (tesserocr), or the `tesseract` command for each image (pytesseract)."""
    dask: str | None = None
    """The address of a Dask scheduler whose workers see both folders at the same paths."""

    @field_validator("model")
    @classmethod
    def _absolute(cls, model: str) -> str:
        """Workers and scheduled runs may start in another folder."""
        return model if model == "default" else str(Path(model).expanduser().absolute())

    def for_this_machine(self) -> "Settings":
        """With a cluster, the device asked for is for its machines to have."""
        return self.model_copy(update={"device": "cpu"}) if self.dask else self

    def identity(self) -> str:
        """The settings that change a document's outputs. A new default model alone does not redo an archive."""
        shaping = self.model_dump(include={"lang", "compare", "show", "keep_pages", "hocr"})
        return json.dumps(shaping | {"model": self.model if self.model == "default" else fingerprint(self.model)})
