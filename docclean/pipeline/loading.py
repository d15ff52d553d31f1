"""Models stay loaded, so that a process pays for each once."""

import functools
from pathlib import Path

from docclean.model.catalogue import locate
from docclean.ocr.tesseract import require_languages
from docclean.pipeline.cleaner import Cleaner
from docclean.pipeline.page_reader import PageReader
from docclean.pipeline.settings import ReadingSettings


def page_reader(settings: ReadingSettings) -> PageReader:
    require_languages(settings.lang)
    return PageReader(load_cleaner(settings.model, settings.device), settings)


def load_cleaner(model: str, device: str) -> Cleaner:
    status = locate(model).stat()
    return _cleaner(locate(model), (status.st_size, status.st_mtime_ns), device)


@functools.lru_cache(12)
def _cleaner(path: Path, version: tuple[int, int], device: str) -> Cleaner:
    return Cleaner.load(path, device)
