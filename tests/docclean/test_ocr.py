import shutil
import threading

import numpy as np
import pytest

from docclean.errors import SetupError, TransientError
from docclean.ocr import tesseract
from docclean.ocr.tesseract import ReadingTimedOut, Tesseract, require_languages
from docclean.text import text_of
from tests.helpers import TEXT, page

GREY = np.asarray(page())


@pytest.mark.parametrize("engine", ["resident", "command"])
def test_either_engine_reads_and_survives_a_time_out(engine):
    with pytest.raises(ReadingTimedOut):
        Tesseract(timeout=0.001, engine=engine).read(GREY)
    assert text_of(Tesseract(engine=engine).read(GREY)) == TEXT + "\n"


def test_a_resident_tesseract_that_crashes_is_replaced():
    Tesseract().read(GREY)
    process = tesseract._per_thread.child.process
    process.send_signal(19)  # stopped, so that it dies in the middle of the next reading
    threading.Timer(0.2, process.kill).start()
    assert text_of(Tesseract().read(GREY)) == TEXT + "\n"


def test_a_tesseract_that_always_crashes_is_a_transient_error(tmp_path, monkeypatch):
    tesseract.installed_languages()
    script = f'#!/bin/sh\n[ "$1" = --version ] && exec {shutil.which("tesseract")} "$1"\nkill -SEGV $$\n'
    (tmp_path / "tesseract").write_text(script)
    (tmp_path / "tesseract").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(TransientError, match="crashed twice"):
        Tesseract(engine="command").read(GREY)


def test_one_missing_language_among_several_is_named():
    with pytest.raises(SetupError, match="'klingon'"):
        require_languages("eng+klingon")
