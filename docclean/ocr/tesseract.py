"""Running Tesseract: resident through tesserocr, or one command for each image through pytesseract."""

import csv
import functools
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal

import cv2
from PIL import Image

from docclean.child import Child, ChildDied, ChildTimedOut
from docclean.errors import SetupError, TransientError
from docclean.imaging.geometry import scaling
from docclean.imaging.pixels import Pixels, rescale
from docclean.ocr.language_names import AUTO
from docclean.ocr.resident import read_tsv
from docclean.text import Line, Reading, Word, moved

Engine = Literal["resident", "command"]
MAX_SIDE = 32_000  # Tesseract's coordinates are 16-bit
SURE_OF_SCRIPT = 2  # on its own scale; handwriting and noise stay below
ONE_THREAD = {"OMP_THREAD_LIMIT": "1"}  # for Tesseract alone: in this process it would throttle torch too

_per_thread = threading.local()


class Layout(IntEnum):
    """Tesseract's page segmentation modes."""

    PAGE = 3
    BLOCK = 6
    LINE = 7
    SPARSE = 11


class ReadingTimedOut(Exception):
    pass


class _Crashed(Exception):
    pass


@functools.cache
def installed_languages() -> tuple[Path, list[str]]:
    """Tesseract's data folder and the languages in it."""
    if not shutil.which("tesseract"):
        raise SetupError(
            "Tesseract is not installed.",
            "Install it with `apt-get install tesseract-ocr` or `brew install tesseract`.",
        )
    listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout
    if not (folder := re.search(r'"(.*)"', listing)):
        raise SetupError("`tesseract --list-langs` names no data folder.", "Install Tesseract 5 or later.")
    return Path(folder[1]), listing.splitlines()[1:]


def require_languages(lang: str) -> None:
    """Tesseract itself passes over a missing language in silence."""
    known = installed_languages()[1]
    for name in lang.split("+") if lang != AUTO else [] if set(known) - {"osd"} else ["eng"]:
        if name not in known:
            raise SetupError(
                f"Tesseract has no data for the language '{name}' (it has: {', '.join(known)}).",
                f"Install it, for example with `apt-get install tesseract-ocr-{name.replace('_', '-')}`.",
            )


def parse_tsv(tsv: str) -> Reading:
    lines: dict[tuple[str, ...], Line] = {}
    for row in csv.reader(tsv.split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE):
        if len(row) == 12 and row[0] == "5" and row[11].strip():
            left, top, width, height = map(float, row[6:10])
            word = Word(row[11].strip(), (left, top, left + width, top + height), round(float(row[10]), 1))
            lines.setdefault(tuple(row[1:5]), []).append(word)
    return list(lines.values())


@dataclass(frozen=True)
class Tesseract:
    lang: str = "eng"
    timeout: float = 120
    """Seconds for one reading."""
    engine: Engine = "resident"

    def read(self, grey: Pixels, layout: Layout = Layout.PAGE, dpi: int = 0) -> Reading:
        """With no `dpi`, Tesseract estimates it. A crash is tried once more."""
        shrink = min(1, MAX_SIDE / max(grey.shape))
        run = self._ask_resident if self.engine == "resident" else self._run_command
        for _ in range(2):
            with suppress(_Crashed):
                tsv = run(rescale(grey, shrink), layout, dpi, self.timeout)
                return moved(parse_tsv(tsv), scaling(1 / shrink, 1 / shrink)) if shrink < 1 else parse_tsv(tsv)
        raise TransientError("Tesseract crashed twice on one page.", "Check that `tesseract` can read other images.")

    def script_of(self, grey: Pixels) -> str:
        """Such as Latin or Cyrillic. Empty if Tesseract cannot tell."""
        command = ["tesseract", "-", "-", "--psm", "0", "--dpi", "300", "-c", "min_characters_to_try=10"]
        image = cv2.imencode(".pgm", grey)[1].tobytes()
        with suppress(subprocess.TimeoutExpired):
            said = subprocess.run(
                command, input=image, capture_output=True, timeout=self.timeout, env=os.environ | ONE_THREAD
            )
            if found := re.search(rb"Script: (\w+)\s+Script confidence: ([\d.]+)", said.stdout):
                return found[1].decode() if float(found[2]) >= SURE_OF_SCRIPT else ""
        return ""

    @property
    def _data(self) -> str:
        return str(installed_languages()[0])

    def _ask_resident(self, grey: Pixels, layout: Layout, dpi: int, seconds: float) -> str:
        if not hasattr(_per_thread, "child") or not _per_thread.child.alive:
            _per_thread.child = Child(ONE_THREAD, quiet=True)
        request = self._data, self.lang, int(layout), dpi, grey.tobytes(), grey.shape[1]
        try:
            return str(_per_thread.child.call(read_tsv, *request, timeout=seconds))
        except ChildTimedOut as error:
            raise ReadingTimedOut from error
        except (ChildDied, RuntimeError) as error:
            raise _Crashed from error

    def _run_command(self, grey: Pixels, layout: Layout, dpi: int, seconds: float) -> str:
        import pytesseract  # imports pandas, which the resident engine can do without

        pytesseract.pytesseract.environ = os.environ | ONE_THREAD
        options = f"--tessdata-dir {shlex.quote(self._data)} --psm {layout}" + (f" --dpi {dpi}" if dpi else "")
        with tempfile.TemporaryDirectory() as folder:
            image = Path(folder, "page.pgm")  # given an array, pytesseract would spend time on a PNG
            Image.fromarray(grey).save(image)
            try:
                return str(pytesseract.image_to_data(str(image), self.lang, options, timeout=seconds))
            except pytesseract.TesseractError as error:
                raise _Crashed from error
            except RuntimeError as error:
                raise ReadingTimedOut from error
