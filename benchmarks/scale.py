"""How time, memory and the report grow. Pages here are a few words each, so that overheads show."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import sync_playwright

from benchmarks.inputs import Inputs
from benchmarks.measure import BIN, Command, call, command, show
from docclean.batch.find import find
from docclean.batch.ledger import Ledger
from docclean.batch.output import Output
from docclean.batch.run import Run
from docclean.batch.settings import Settings
from docclean.batch.shards import Job
from docclean.imaging.pixels import Pixels
from evaluation.report.write import write_report


def _slip(number: int) -> Pixels:
    image = Image.new("L", (416, 96), 255)
    ImageDraw.Draw(image).text((20, 24), f"Invoice number {number}", 0, ImageFont.load_default(38))
    return np.asarray(image)


def long_file(inputs: Inputs) -> None:
    for count in (100, 1000):
        source, out = inputs.one_pdf([_slip(number) for number in range(count)]), inputs.fresh("out")
        result = command([BIN / "docclean", "run", source, out], out / ".docclean")
        print(
            f"{count} pages: {result}, {result.temporary_mib:.1f} MiB temporary, {result.seconds / count:.3f} s a page"
        )


def archive(inputs: Inputs) -> None:
    """One real page is processed; its outputs and records are copied to stand for 10,000 files and 100,000 pages."""
    source, output = inputs.many_files(inputs.pixels(1)), Output(inputs.fresh("out"))
    run: Command = [BIN / "docclean", "run", source, output.root]
    command(run)
    idle, first = command(run), "00000.png"
    for number in range(1, 10_000):
        os.link(source / first, source / f"{number:05}.png")
        for path in (output.pdf, output.text, output.raw_text):
            os.link(path(first), path(f"{number:05}.png"))
    with closing(Ledger(output.state / "ledger.sqlite")) as ledger:
        entry = ledger.entries()[first]
        for found in find(source).sources:
            ledger.put(replace(entry, name=found.name, origin=os.fsencode(found.path), signature=found.signature))
        _copy_page(ledger, first, 1)
        show("rerun over 10,000 finished files", command(run), "over one", idle)
        _copy_page(ledger, first, 10)
        finished = Run(Job(output, Settings()), ledger, find(source))
        print("report of 100,000 pages built in", call(lambda: write_report(finished)))
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        print("  opens in", call(lambda: tab.goto((output.report / "index.html").absolute().as_uri())))
        tab.get_by_label("Search").fill("09999")
        print("  first search takes", call(lambda: tab.get_by_text("10 of 10", exact=True).wait_for()))


def _copy_page(ledger: Ledger, name: str, pages: int) -> None:
    for table, columns in (
        ("pages", "p.run, facts, truth, scores, concern"),
        ("texts", "raw, cleaned, delivered, IIF(d.name < '00400', layout, x'')"),
    ):
        for number in range(1, pages + 1):
            query = f"INSERT OR IGNORE INTO {table} SELECT d.name, ?, {columns} FROM documents d, {table} p"
            ledger.db.execute(f"{query} WHERE p.name = ? AND p.number = 1", [number, name])
    ledger.commit()


def kills(inputs: Inputs) -> None:
    source, random = inputs.many_files([_slip(number) for number in range(60)]), Random(0)
    shutil.copy(inputs.one_pdf([_slip(number) for number in range(200)]) / "scans.pdf", source / "00030.pdf")

    def contents(folder: Path) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    before, unbroken, broken = contents(source), inputs.fresh("unbroken"), inputs.fresh("out")
    command([BIN / "docclean", "run", source, unbroken])
    killed = 0
    for _ in range(20):
        shutil.rmtree(broken / ".docclean/scratch", ignore_errors=True)
        process = subprocess.Popen(
            [BIN / "docclean", "run", source, broken], stdout=subprocess.DEVNULL, process_group=0
        )
        while process.poll() is None and not (broken / ".docclean/scratch").exists():  # until Prefect has started
            time.sleep(0.02)
        time.sleep(random.uniform(0, 0.4))
        os.killpg(process.pid, signal.SIGKILL)
        killed += process.wait() == -signal.SIGKILL
    done = len(list(broken.glob("text/*")))
    command([BIN / "docclean", "run", source, broken])
    same = all(contents(broken / name) == contents(unbroken / name) for name in ("text", "text-raw"))
    print(f"{killed} kills left {done} of 61 files done")
    print(f"  same texts: {same}; inputs unchanged: {contents(source) == before}")
