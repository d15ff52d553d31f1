"""How a folder is processed. This one model feeds the command line, the flow's parameters and the library."""

import json
import warnings
from typing import Literal

from pydantic import Field

from docclean.errors import SetupError
from docclean.formats.suffixes import Export
from docclean.model.catalogue import fingerprint
from docclean.pipeline.settings import ReadingSettings

# pydantic has a method of that name, which it has deprecated.
warnings.filterwarnings("ignore", 'Field name "json" in "Settings" shadows')


class Settings(ReadingSettings):
    workers: int | None = Field(default=None, ge=1)
    """Pages in progress at once. By default one for each core, or for each thread of a Dask cluster."""
    show: Literal["original", "cleaned"] = "original"
    """Which pixels the searchable PDF shows."""
    straighten: bool = False
    """With --show cleaned: cut each sheet from its background, and undo its skew and perspective."""
    keep_pages: bool = False
    """Also write the restored pages as PNG."""
    hocr: bool = False
    """Also write hOCR."""
    json: bool = False  # type: ignore[assignment]
    """Also write JSON."""
    alto: bool = False
    """Also write ALTO."""
    pdfa: bool = False
    """Convert PDFs to PDF/A, or say what prevents it. Images always give PDF/A."""
    verbose: bool = False
    """Log each page's steps."""
    redo: Literal["nothing", "failed", "all"] = "nothing"
    """What to process again although it has not changed."""
    prune: bool = False
    """Remove the outputs of files that are gone or have since failed, and their text in the ledger."""
    dask: str | None = None
    """The address of a Dask scheduler whose workers see both folders at the same paths."""

    def check(self) -> None:
        if self.straighten and self.show != "cleaned":
            raise SetupError("--straighten changes the page that the PDF shows.", "Add --show cleaned.")

    def exports(self) -> list[Export]:
        return [kind for kind in ("hocr", "json", "alto") if getattr(self, kind)]

    def restores_pages(self) -> bool:
        """The quick mode cleans whole pages only if they are asked for."""
        return self.compare or self.keep_pages or self.show == "cleaned"

    def for_this_machine(self) -> Settings:
        """With a cluster, the device asked for is for its machines to have."""
        return self.model_copy(update={"device": "cpu"}) if self.dask else self

    def identity(self) -> str:
        """The settings that change a document's outputs. A new default model alone does not redo an archive."""
        shaping = {name: getattr(self, name) for name in ("lang", "compare", "show", "keep_pages", "hocr")}
        shaping |= self.model_dump(include={"ocr_models", "straighten", "pdfa"}, exclude_defaults=True)
        return json.dumps(shaping | {"model": self.model if self.model == "default" else fingerprint(self.model)})
