"""The time that a page spends in the network and Tesseract calls that `run` makes for it. This runs in a worker."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from docclean.batch import work
from docclean.batch.settings import Settings
from docclean.formats.document import pages_in
from docclean.model.runtime import Graph
from docclean.ocr.tesseract import Tesseract

_warm_up = functools.cache(lambda: work.warm_up(Settings()))


def seconds_in_calls(path: Path) -> dict[str, float]:
    """Loading, and all that happens before, between and after the calls, is left untimed."""
    seconds = defaultdict[str, float](float)

    def timed(owner: type, method: str) -> Any:
        original: Callable[..., Any] = getattr(owner, method)

        def call(*arguments: Any, **named: Any) -> Any:
            started, result = time.perf_counter(), original(*arguments, **named)
            seconds[owner.__name__] += time.perf_counter() - started
            return result

        return patch.object(owner, method, call)

    _warm_up()
    with timed(Graph, "__call__"), timed(Tesseract, "read"):
        work.page_reader(Settings())(next(pages_in(path)))
    return seconds
