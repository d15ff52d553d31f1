"""A page's network and Tesseract calls, timed with nothing around them. This runs in a worker."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from docclean.batch.work import load_cleaner
from docclean.ocr.second_look import SecondLook
from docclean.ocr.tesseract import Tesseract
from docclean.pages.document import pages_in
from docclean.pages.measure import at_working_scale
from docclean.pages.pixels import to_grey


def seconds_in_calls(path: Path) -> dict[str, float]:
    """Decoding, scaling, and cutting lines out for the recogniser are left untimed."""
    cleaner, tesseract, seconds = load_cleaner("default", "auto"), Tesseract(), defaultdict[str, float](float)

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            started, result = time.perf_counter(), function(*arguments, **named)
            seconds[name] += time.perf_counter() - started
            return result

        return call

    pixels, recogniser = next(pages_in(path)).pixels, cleaner.network.recogniser
    assert pixels is not None and recogniser
    scaled = at_working_scale(pixels)
    [restoration] = timed("cleaner", cleaner.restore)([scaled])
    reading = timed("tesseract", tesseract.read)(restoration.lettering, dpi=300)
    timed("tesseract", tesseract.read)(to_grey(pixels))
    with patch.object(recogniser, "forward", timed("recogniser", recogniser.forward)):
        SecondLook(recogniser)(restoration.lettering, to_grey(scaled), reading)
    return seconds
