"""How a page is read."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from docclean.ocr.language_names import AUTO, normalised


class ReadingSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    model: str = "default"
    """'default' or the path of a checkpoint."""
    lang: str = AUTO
    """'auto' finds each page's language. Or name those to choose among, such as de, deu or eng,fra."""
    device: str = "auto"
    """'auto', 'cpu', 'cuda' or 'cuda:N'."""
    compare: bool = True
    """Clean and read every page whole, and read it raw too. --no-compare skims, and cleans only what is in doubt."""
    ocr_models: str | None = None
    """A folder of RapidOCR models to use in place of its own: *det*.onnx, *cls*.onnx or *rec*.onnx."""
    ocr_timeout: float = Field(default=120, gt=0)
    """Seconds for one reading of a page; pages over 10 megapixels get more in proportion."""
    engine: Literal["resident", "command"] = "resident"
    """A Tesseract that stays loaded (tesserocr), or the `tesseract` command for each image (pytesseract)."""

    @field_validator("model", "ocr_models")
    @classmethod
    def _absolute(cls, path: str | None) -> str | None:
        """Workers and scheduled runs may start in another folder."""
        return path if path in ("default", None) else str(Path(str(path)).expanduser().absolute())

    @field_validator("lang")
    @classmethod
    def _as_tesseract_names_it(cls, lang: str) -> str:
        return normalised(lang)
