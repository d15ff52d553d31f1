"""Reruns and faults: nothing is lost and nothing is redone."""

import os
import resource
import shutil
import sqlite3
import threading
import time

import psutil
import pytest

from docclean import limits
from docclean.batch import plan, workers
from docclean.batch.claim import claimed
from docclean.batch.execute import Observer, read_shard
from docclean.batch.output import Output
from docclean.child import Child, ChildDied, ChildTimedOut
from docclean.errors import BadDocument, OutputError, SetupError, TransientError
from docclean.formats.document import open_document
from tests.helpers import TEXT, page, process, scan_pdf, wait_until

SHEETS = [f"Sheet {word} of the harbour lease" for word in ("one", "two", "three", "four", "five", "six")]


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / "in").mkdir()
    page().save(folder / "a.png")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def read_now(summary):
    fresh = summary.pages[summary.pages["this_run"]]
    return sorted(zip(fresh["file"], fresh["page"]))


def test_a_rerun_does_only_what_is_new_changed_or_missing(source, out):
    for name in ("changed.png", "touched.png", "lost.png"):
        page().save(source / name)
    process(source, out)
    page("Another text altogether").save(source / "changed.png")
    page().save(source / "new.png")
    os.utime(source / "touched.png", (1, 1))
    (out / "pdf/lost.png.pdf").unlink()
    summary = process(source, out)
    assert read_now(summary) == [("changed.png", 1), ("lost.png", 1), ("new.png", 1)]
    assert len(summary.pages) == 5
    assert (out / "text/changed.png.txt").read_text() == "Another text altogether\n"
    assert read_now(process(source.rename(source.with_name("moved")), out, workers=1, ocr_timeout=50)) == []


def test_other_settings_or_a_request_redo_a_file(source, out):
    process(source, out)
    assert read_now(process(source, out, compare=False)) == [("a.png", 1)]
    assert not (out / "text-raw/a.png.txt").exists()
    assert read_now(process(source, out, compare=False, redo="all", engine="command")) == [("a.png", 1)]
    assert (out / "text/a.png.txt").read_text() == TEXT + "\n"


def test_truth_added_later_is_scored_without_reading_again(source, out):
    process(source, out)
    (source / "a.gt.txt").write_text(TEXT.replace("tenant", "lodger"))
    summary = process(source, out)
    assert read_now(summary) == []
    assert summary.datasets["delivered_word_error"][0] == pytest.approx(100 / 18)


def test_a_long_document_resumes_where_it_stopped(source, out):
    scan_pdf(*map(page, SHEETS)).save(source / "long.pdf")

    left = []

    class Interrupter(Observer):
        def progress(self, done, total):
            if done >= 4:
                left.append(total - done)
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        process(source, out, observer=Interrupter())
    assert not (out / "pdf/long.pdf").exists()
    assert 0 < left[0] < len(SHEETS)
    assert read_now(process(source, out)) == [("long.pdf", number) for number in range(7 - left[0], 7)]
    assert (out / "text/long.pdf.txt").read_text() == "\f".join(sheet + "\n" for sheet in SHEETS)


def test_a_file_that_kills_its_worker_is_set_aside(source, out):
    for name in ("killer", "m", "n", "o", "p"):
        page().save(source / f"{name}.png")

    def execute(job, shard):
        if any(pending.source.name == "killer.png" for pending in shard):
            Child({}).call(os.abort)
        return read_shard(job, shard)

    summary = process(source, out, read=execute)
    assert (list(summary.failures["file"]), summary.new_failures, len(summary.pages)) == (["killer.png"], 1, 5)
    summary = process(source, out, read=pytest.fail)
    assert (len(summary.failures), summary.new_failures) == (1, 0)
    assert process(source, out, redo="failed").failures.empty


def test_a_worker_that_dies_by_chance_is_replaced(source, out):
    victims = []

    def execute(job, shard):
        if not victims:
            victims.extend(child for child in psutil.Process().children() if "docclean.child" in str(child.cmdline()))
            for victim in victims:
                victim.suspend()
                threading.Timer(0.3, victim.kill).start()
        return read_shard(job, shard)

    assert process(source, out, read=execute).failures.empty
    assert victims and (out / "text/a.png.txt").read_text() == TEXT + "\n"


def test_a_file_that_vanishes_is_tried_again_when_it_is_back(source, out):
    def execute(job, shard):
        if (source / "a.png").exists():
            (source / "a.png").rename(source / ".away")
        return read_shard(job, shard)

    assert "could not be read" in process(source, out, read=execute).failures["cause"][0]
    (source / ".away").rename(source / "a.png")
    assert read_now(process(source, out)) == [("a.png", 1)]


def test_a_dangling_link_is_a_failure_only_once(source, out):
    (source / "a.png").unlink()
    (source / "gone.pdf").symlink_to(source / "nowhere")
    assert [process(source, out).new_failures for _ in range(2)] == [1, 0]


def test_a_file_that_is_still_growing_is_left_for_the_next_run(source, out, monkeypatch):
    monkeypatch.setattr(plan, "QUIET_SECONDS", 1)
    data, stop = (source / "a.png").read_bytes(), threading.Event()

    def copy():
        with (source / "a.png").open("wb", buffering=0) as file:
            while not stop.wait(0.02):
                file.write(data[file.tell() : file.tell() + 1])
            file.write(data[file.tell() :])

    (copier := threading.Thread(target=copy)).start()
    summary = process(source, out)
    stop.set()
    copier.join()
    assert summary.failures.empty and list(summary.notes["status"]) == ["waiting"]
    assert read_now(process(source, out)) == [("a.png", 1)]


def test_a_file_that_changes_while_it_is_read_gets_no_output(source, out):
    def execute(job, shard):
        result = read_shard(job, shard)
        page("Another text altogether").save(source / "a.png")
        return result

    assert list(process(source, out, read=execute).notes["status"]) == ["waiting"]
    assert not (out / "pdf/a.png.pdf").exists()


def test_a_full_disk_stops_the_run_and_loses_nothing(source, out):
    scan_pdf(*map(page, SHEETS)).save(source / "long.pdf")

    def fill_disk_after_the_last_page(job, shard):
        result = read_shard(job, shard)
        for worker in workers._idle if shard[-1].number == len(SHEETS) else []:
            psutil.Process(worker.process.pid).rlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        return result

    with pytest.raises(OutputError, match="cannot be written"):
        process(source, out, read=fill_disk_after_the_last_page)
    assert not (out / "pdf/long.pdf").exists() and not list(out.rglob("*.partial"))
    workers.stop()
    summary = process(source, out)
    assert (read_now(summary), len(summary.pages)) == ([], 7)


def test_a_call_that_is_on_its_way_at_ctrl_c_ends_with_the_run():
    started = threading.Event()

    def call_late():
        started.set()
        time.sleep(0.5)
        return workers.call(os.getpid)

    with pytest.raises(KeyboardInterrupt), workers.threads(1) as pool:
        future = pool.submit(call_late)
        started.wait()
        raise KeyboardInterrupt
    assert future.done() and isinstance(future.exception(), ChildDied)


def test_a_reading_that_times_out_is_a_failure_that_can_be_redone(source, out):
    summary = process(source, out, ocr_timeout=0.001)
    assert "raw reading timed out" in summary.failures["cause"][0] and summary.exit_code == 1
    assert (out / "pdf/a.png.pdf").exists() and summary.pages["kind"][0] != "blank"
    assert process(source, out).exit_code == 0
    assert process(source, out, redo="failed").failures.empty
    assert (out / "text/a.png.txt").read_text() == TEXT + "\n"


def test_a_second_run_on_one_output_folder_is_refused(source, out):
    with claimed(source, Output(out)), pytest.raises(OutputError, match="Another run"):
        process(source, out)


def test_outputs_of_another_input_folder_are_not_overwritten(source, out):
    process(source, out)
    other = shutil.copytree(source, source.with_name("other"))
    page("Another text altogether").save(other / "a.png")
    assert "would overwrite" in process(other, out).failures["cause"][0]
    assert (out / "text/a.png.txt").read_text() == TEXT + "\n"


@pytest.mark.parametrize("inside", [".", "pdf", "pages/old"])
def test_an_input_folder_that_outputs_would_land_in_is_refused(out, inside):
    (out / inside).mkdir(parents=True)
    with pytest.raises(SetupError, match="overwrite the input"):
        process(out / inside, out)


def test_a_newer_ledger_is_refused(source, out):
    (out / ".docclean").mkdir(parents=True)
    sqlite3.connect(out / ".docclean/ledger.sqlite").execute("PRAGMA user_version = 99")
    with pytest.raises(OutputError, match="newer"):
        process(source, out)


def test_the_limits_are_above_what_users_bring(source, monkeypatch):
    limits.check_pixels(9933, 14043)
    limits.check_pages(10_000)
    scan_pdf(page(), page()).save(source / "two.pdf")
    monkeypatch.setattr(limits, "MAX_PAGES", 1)
    with pytest.raises(BadDocument, match="limit of 1 pages"), open_document(source / "two.pdf"):
        pass


def test_a_child_passes_on_errors_and_survives_them():
    child = Child({})
    with pytest.raises(TransientError, match="cause remedy"):
        child.call(exec, "from docclean.errors import TransientError; raise TransientError('cause', 'remedy')")
    assert child.call(max, 1, 2) == 2
    with pytest.raises(ChildTimedOut):
        child.call(time.sleep, 60, timeout=0.1)
    with pytest.raises(ChildDied):
        child.call(max, 1, 2)


def test_a_busy_child_ends_with_its_parent():
    parent = Child({})
    script = "import time; from docclean.child import Child; Child({}).call(time.sleep, 600)"
    parent.connection.send((exec, (script,)))
    [grandchild] = wait_until(psutil.Process(parent.process.pid).children)
    parent.kill()
    wait_until(lambda: not grandchild.is_running() or grandchild.status() == psutil.STATUS_ZOMBIE, 20)
