"""What a run may overwrite, who may read what it writes, and what it does about its own earlier work."""

import errno
import fcntl
import os
import shutil
import sqlite3
import stat
import zipfile
from pathlib import Path

import pytest

from docclean.access import Readers
from docclean.batch import workers
from docclean.batch.clean_folder import clean_folder
from docclean.batch.settings import Settings
from docclean.errors import DamagedLedger, NoLocks, NotEnoughMemory, OutputError, SetupError
from tests.helpers import page, process, scan_pdf

SLIP = page("Amount due for Okafor", (560, 130))


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / "in").mkdir()
    SLIP.save(folder / "a.png")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_scans_in_the_output_folder_are_read_and_never_overwritten(source):
    (source / "2026/pdf").mkdir(parents=True)
    for name in ("a.pdf", "2026/pdf/a.pdf"):
        scan_pdf(page(name, (400, 130))).save(source / name)
    (source / "a.png").rename(source / "2026/b.png")
    before = contents(source)
    for new_failures in (1, 0):
        summary = process(source, source / "2026")
        assert set(summary.pages["file"]) == {"2026/b.png", "2026/pdf/a.pdf"} and summary.notes.empty
        assert list(summary.failures["file"]) == ["a.pdf"] and summary.new_failures == new_failures
    assert before.items() <= contents(source).items()


def test_an_output_that_someone_corrected_is_not_overwritten(source, out):
    process(source, out)
    (out / "text/a.png.txt").write_text("corrected")
    assert "in the way" in process(source, out, redo="all", prune=True).failures["cause"][0]
    assert (out / "text/a.png.txt").read_text() == "corrected"


def test_a_report_or_a_picture_of_someone_elses_is_not_overwritten(source, out):
    for name in ("report/summary.csv", "pages/a.png/0001.png", "pages/a.png/0002.png"):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("theirs")
    before = contents(out)
    with pytest.raises(OutputError, match="did not write"):
        process(source, out)
    assert "in the way" in clean_folder(source, out, Settings(workers=1), lambda *_: None)[1]["a.png"]
    assert before.items() <= contents(out).items()


def test_outputs_are_as_private_as_their_input_and_the_report_as_the_most_private(source, out):
    shutil.copy(source / "a.png", source / "private.png")
    (source / "private.png").chmod(0o600)
    process(source, out, hocr=True, keep_pages=True)

    def open_to_others():
        files = [*out.glob("*/*.*"), *out.glob("pages/*/*"), *out.glob("report/*/*")]
        return {str(path.relative_to(out)) for path in files if path.is_file() and path.stat().st_mode & 0o077}

    names = "pdf/a.png.pdf text/a.png.txt text-raw/a.png.txt hocr/a.png.hocr pages/a.png/0001.png"
    assert open_to_others() == set(names.split())
    (source / "a.png").chmod(0o600)
    assert not process(source, out, hocr=True, keep_pages=True).pages["this_run"].any()
    assert open_to_others() == set()


def test_a_private_folder_and_a_group_count_too(source, out):
    source.chmod(0o750)
    readers = Readers.of(source / "a.png", out)
    assert readers == Readers(False, source.stat().st_gid)
    assert readers & Readers(False, readers.group + 1) == Readers(False, None)
    readers.restrict(source / "a.png")
    assert stat.S_IMODE((source / "a.png").stat().st_mode) == 0o640


def test_leftovers_are_listed_and_pruning_removes_them_with_their_text(source, out):
    for name in ("gone.png", "spoilt.png"):
        shutil.copy(source / "a.png", source / name)
    page("Another text", (400, 130)).save(source / "a.png")
    process(source, out, keep_pages=True)
    (source / "gone.png").unlink()
    (source / "spoilt.png").write_text("spoilt")
    notes = process(source, out, keep_pages=True).notes
    assert dict(zip(notes["file"], notes["status"])) == dict.fromkeys(["gone.png", "spoilt.png"], "left over")
    assert len(list(out.glob("pdf/*"))) == 3
    process(source, out, keep_pages=True, prune=True)
    assert [path.name for path in (*out.glob("pdf/*"), *out.glob("pages/*/*"))] == ["a.png.pdf", "0001.png"]
    assert not any(b"Okafor" in data for data in contents(out).values())


def test_a_run_on_one_file_leaves_nothing_over(source, out):
    shutil.copy(source / "a.png", source / "b.png")
    process(source, out)
    assert process(source / "a.png", out, prune=True).notes.empty and (out / "pdf/b.png.pdf").exists()


def test_an_input_folder_that_is_suddenly_empty_is_an_error(source, out):
    process(source, out)
    before = contents(out / "report") | contents(out / "pdf")
    (source / "a.png").unlink()
    with pytest.raises(SetupError, match="mounted"):
        process(source, out, prune=True)
    assert contents(out / "report") | contents(out / "pdf") == before


def test_deleted_pictures_are_rebuilt(source, out):
    scan_pdf(SLIP, SLIP).save(source / "two.pdf")
    process(source, out, keep_pages=True)
    pictures = {out / "pages/two.pdf/0001.png", *out.glob("report/previews/*")}
    for picture in pictures:
        picture.unlink()
    summary = process(source, out, keep_pages=True)
    assert all(map(Path.exists, pictures)) and set(summary.pages["file"][summary.pages["this_run"]]) == {"two.pdf"}


def test_an_old_failure_or_clash_is_news_only_once(source, out):
    (source / "empty.pdf").touch()
    other = source.with_name("other")
    other.mkdir()
    page("Another text", (400, 130)).save(other / "a.png")
    news = []
    for folder in (source, other) * 2:
        os.utime(source / "empty.pdf")  # as a nightly copy does
        news.append(process(folder, out).new_failures)
    assert news == [1, 1, 0, 0]


def test_a_ledger_that_is_damaged_past_its_header_is_named(source, out):
    process(source, out)
    with (out / ".docclean/ledger.sqlite").open("r+b") as ledger:
        ledger.seek(8192)
        ledger.write(b"\xa5" * 8192)
    with pytest.raises(DamagedLedger, match="Delete it"):
        process(source, out)
    (out / ".docclean/ledger.sqlite").unlink()
    assert process(source, out).failures.empty


def test_a_share_without_locks_is_named(source, out, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(NoLocks):
        process(source, out)


def test_a_read_only_folder_of_outputs_stops_the_run(source, out, monkeypatch):
    (out / "pdf").mkdir(parents=True, mode=0o555)
    if not os.geteuid():  # root may write anywhere
        monkeypatch.setattr(os, "access", lambda path, mode: bool(path.stat().st_mode & stat.S_IWUSR))
    with pytest.raises(OutputError, match=r"Permission denied.*pdf"):
        process(source, out)


@pytest.mark.parametrize("code", ["bytearray(2**60)", "import numpy; numpy.ones(2**57)"])
def test_too_little_memory_has_its_own_error(code):
    with pytest.raises(NotEnoughMemory):
        workers.call(exec, code)


def test_each_fault_of_the_folder_has_its_own_exit_code():
    assert len({kind.exit_code for kind in (SetupError, OutputError, DamagedLedger, NoLocks, NotEnoughMemory)}) == 5


def test_a_folder_of_ledger_format_1_opens_whole_and_nothing_is_redone(tmp_path):
    zipfile.ZipFile(Path(__file__).with_name("folder-of-0.4.0.zip")).extractall(tmp_path)
    source, out = tmp_path / "in", tmp_path / "out"
    assert sqlite3.connect(out / ".docclean/ledger.sqlite").execute("PRAGMA user_version").fetchone() == (1,)
    before = contents(out / "pdf") | contents(out / "text")
    summary = process(source, out)
    assert (len(summary.pages), summary.pages["this_run"].any(), summary.exit_code) == (1, False, 0)
    assert list(summary.failures["file"]) == ["empty.pdf"] and summary.datasets["delivered_token_error"][0] == 0
    assert contents(out / "pdf") | contents(out / "text") == before
    assert process(source, out, redo="all").pages["this_run"].all()
