"""A Tesseract that stays loaded. This runs in a child process, and imports nothing else."""

import functools
from typing import Any


@functools.cache
def _engine(folder: str, lang: str) -> Any:
    import tesserocr

    return tesserocr.PyTessBaseAPI(path=folder, lang=lang)


def read_tsv(folder: str, lang: str, layout: int, dpi: int, grey: bytes, width: int) -> str:
    engine = _engine(folder, lang)
    engine.SetPageSegMode(layout)
    engine.SetImageBytes(grey, width, len(grey) // width, 1, width)
    if dpi:
        engine.SetSourceResolution(dpi)
    engine.Recognize()
    tsv = engine.GetTSVText(0)
    engine.Clear()
    return str(tsv)
