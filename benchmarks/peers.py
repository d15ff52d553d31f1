"""docclean beside OCRmyPDF and RapidOCR, start-up included. Each figure is a median, and the commands take turns."""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.inputs import Inputs
from benchmarks.measure import BIN, Measured, call, command, show
from benchmarks.speed import run, stages
from docclean import read

CLEANING = "--clean", "--deskew", "--rotate-pages"

type Contenders = dict[str, Callable[[], Measured]]


def peers(inputs: Inputs) -> None:
    folder = inputs.one_pdf(inputs.pixels(inputs.pages))
    theirs: Contenders = {
        "ocrmypdf --clean": partial(_ocrmypdf, folder, *CLEANING),
        "ocrmypdf": partial(_ocrmypdf, folder),
        "RapidOCR": partial(command, [sys.executable, "-m", "benchmarks.rapidocr", folder / "scans.pdf"]),
    }
    ours: Contenders = {f"run {mode}": partial(run, inputs, folder, mode) for mode in ("--compare", "--no-compare")}
    _race(inputs, ours, theirs)
    stages(inputs)


def one_page(inputs: Inputs) -> None:
    scan = (folder := inputs.one_pdf(inputs.pixels(1))) / "scans.pdf"
    ours: Contenders = {
        f"ocr {mode}": partial(command, [BIN / "docclean", "ocr", scan, inputs.work / "ours.pdf", mode])
        for mode in ("--compare", "--no-compare")
    }
    _race(inputs, ours, {"ocrmypdf --clean": partial(_ocrmypdf, folder, *CLEANING)})
    read(scan)
    run(inputs, inputs.one_pdf(inputs.pixels(1) * 8), "--workers", "1")
    in_a_batch = Measured(stages(inputs) / 8)
    scan = inputs.one_pdf(inputs.pixels(1)) / "scans.pdf"
    _race(inputs, {"read, loaded": partial(call, partial(read, scan))}, {"a page of a batch": lambda: in_a_batch})


def _ocrmypdf(folder: Path, *options: str) -> Measured:
    return command(["ocrmypdf", *options, "--output-type", "pdf", folder / "scans.pdf", folder.parent / "theirs.pdf"])


def _race(inputs: Inputs, ours: Contenders, theirs: Contenders) -> None:
    rounds = []
    for _ in range(inputs.repeats):
        rounds.append({name: contender() for name, contender in (theirs | ours).items()})
        print("  " + "; ".join(f"{name}: {measured}" for name, measured in rounds[-1].items()), flush=True)

    def median(name: str) -> Measured:
        seconds, peaks = zip(*((each[name].seconds, each[name].peak_mib) for each in rounds))
        return Measured(statistics.median(seconds), max(peaks))

    for name in ours:
        for peer in theirs:
            show(name, median(name), peer, median(peer))
