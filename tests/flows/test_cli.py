"""The commands as users type them, on Prefect's temporary server."""

import os
import signal
import socket
import subprocess
from contextlib import suppress

import pandas as pd
import psutil
import pymupdf
import pytest
from PIL import Image

from docclean.model.checkpoint import Checkpoint
from docclean.tracebacks import explained
from tests.helpers import BIN, ROOT, TEXT, docclean, page, scan_pdf, wait_until


def test_the_samples_are_cleaned_and_reported(tmp_path):
    result = docclean("run", ROOT / "data/samples", "out", cwd=tmp_path)
    assert result.returncode == 0 and "Traceback" not in result.stderr
    assert str(tmp_path / "out/report/index.html") in result.stdout
    summary = pd.read_csv(tmp_path / "out/report/summary.csv")
    assert list(summary["dataset"]) == ["contracts", "invoices"]
    assert summary["delivered_word_error"].mean() < summary["raw_word_error"].mean() / 2


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_ctrl_c_and_a_kill_lose_nothing_and_a_bad_file_sets_the_exit_code(tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    source.mkdir()
    for number in range(12):
        scan_pdf(page(), page()).save(source / f"{number}.pdf")
    (source / "empty.pdf").touch()

    def finished():
        return {path: path.stat().st_mtime_ns for path in out.glob("text/*")}

    for stop in (signal.SIGINT, signal.SIGKILL):
        before = len(finished())
        run = psutil.Popen(
            [BIN / "docclean", "run", source, out, "--workers", "1"], stderr=subprocess.PIPE, process_group=0
        )
        wait_until(lambda before=before: len(finished()) > before + 1)
        family = run.children(recursive=True)
        os.killpg(run.pid, stop)
        errors = run.communicate(timeout=60)[1]
        if stop == signal.SIGINT:
            assert (run.returncode, errors.decode().splitlines()[-1][:8]) == (130, "Stopped."), errors.decode()
            assert b"Traceback" not in errors
        wait_until(lambda family=family: not any(map(is_running, family)), 20)
    earliest = min(finished().items(), key=lambda item: item[1])
    result = docclean("run", source, out)
    assert result.returncode == 1 and "empty.pdf: The file is empty." in result.stdout
    assert earliest in finished().items()
    assert [path.read_text() for path in finished()] == [f"{TEXT}\n\f{TEXT}\n"] * 12
    assert not list(out.rglob("*.partial"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lang", "eng+klingon"], "no data for the language 'klingon'"),
        (["--model", "absent.safetensors"], "There is no model at"),
        (["--workers", "0"], "workers"),
    ],
)
def test_a_wrong_set_up_is_said_before_any_work(tmp_path, arguments, message):
    result = docclean("run", ROOT / "data/samples", tmp_path / "out", *arguments)
    assert result.returncode == 2 and message in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_missing_tesseract_is_said_and_clean_does_without_it(tmp_path):
    bare = os.environ | {"PATH": str(BIN)}
    assert "Tesseract is not installed" in docclean("run", ROOT / "data/samples", tmp_path, env=bare).stderr
    assert docclean("clean", ROOT / "data/samples/contracts", tmp_path, env=bare).returncode == 0
    assert Image.open(tmp_path / "pages/lease.tif/0001.png").size == (1400, 700)


def test_ocr_reads_a_locked_pdf_from_a_pipe_and_needs_no_prefect(tmp_path):
    locked = scan_pdf(page("First sheet"), page()).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame")
    environment = os.environ | {"DOCCLEAN_PASSWORD": "sesame", "PREFECT_HOME": str(tmp_path / "prefect")}
    command = [BIN / "docclean", "ocr", "-", "-", "--pages", "2", "--verbose"]
    result = subprocess.run(command, input=locked, capture_output=True, env=environment, cwd=tmp_path, check=True)
    assert result.stdout.decode() == TEXT + "\n" and not list(tmp_path.iterdir())
    assert b"Page 2: scan, eng" in result.stderr and b"tenant" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run a.png result.pdf", "docclean ocr a.png result.pdf"),
        ("run a.png -", "docclean ocr a.png -"),
        ("run a.docx out", "not a PDF or an image"),
        ("ocr . a.txt", "docclean run"),
        ("ocr a.png a.docx", "names no result"),
    ],
)
def test_a_command_that_was_not_meant_says_which_was(tmp_path, arguments, said):
    page().save(tmp_path / "a.png")
    (tmp_path / "a.docx").touch()
    result = docclean(*arguments.split(), cwd=tmp_path)
    assert result.returncode == 2 and said in result.stderr and len(list(tmp_path.iterdir())) == 2


def test_an_unexpected_error_keeps_its_traceback_and_not_its_text(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    try:
        {}[TEXT.split()[1]]
    except KeyError as error:
        fault = explained(error)
    log = tmp_path / "docclean/errors.log"
    assert fault.exit_code == 7 and str(log) in fault.cause and "TEXT.split()" in log.read_text()
    assert "tenant" not in fault.cause + log.read_text() and log.parent.stat().st_mode & 0o077 == 0


def test_train(tmp_path):
    result = docclean("train", "--system", "rednet", "--steps", 2, "--out", "model.safetensors", cwd=tmp_path)
    assert result.returncode == 0 and "too few to learn" in result.stdout, result.stderr
    assert Checkpoint.load(tmp_path / "model.safetensors").network.architecture.generator == "rednet"


def test_a_server_that_a_profile_names_is_used_and_none_is_started_in_its_place(tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}/api"
        (tmp_path / "profiles.toml").write_text(f'active = "own"\n[profiles.own]\nPREFECT_API_URL = "{url}"\n')
        environment = os.environ | {"PREFECT_HOME": str(tmp_path), "PREFECT_CLIENT_MAX_RETRIES": "0"}
        result = docclean("run", ROOT / "data/samples", tmp_path / "out", env=environment)
    assert result.returncode == 2 and url in result.stderr
    assert not (tmp_path / "prefect.db").exists()
