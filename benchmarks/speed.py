"""Each feature beside its peer or baseline."""

import json
import os
import sqlite3
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.bare import seconds_in_calls
from benchmarks.inputs import Inputs, letter_page
from benchmarks.measure import BIN, Command, Measured, call, command, free_port, show
from docclean import Cleaner
from docclean.batch import workers
from docclean.cleaning.torch_runner import TorchRunner
from docclean.imaging.pixels import Pixels, to_grey, to_rgb
from docclean.model.checkpoint import Checkpoint
from docclean.model.network import Network
from docclean.ocr.tesseract import Tesseract
from docclean.training.systems import SYSTEMS
from flows.own_server import new_password


def run(inputs: Inputs, source: Path, *options: str, **environment: str) -> Measured:
    return command([BIN / "docclean", "run", source, inputs.fresh("out"), *options], None, **environment)


def stages(inputs: Inputs) -> float:
    """Shows the core seconds of the last run, and returns their sum."""
    total = Counter[str]()
    for (facts,) in sqlite3.connect(inputs.work / "out/.docclean/ledger.sqlite").execute("SELECT facts FROM pages"):
        total.update(json.loads(facts)["seconds"])
    print("  core seconds by stage:", ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in total.most_common()))
    return total.total()


def overhead(inputs: Inputs) -> None:
    """Half of the baseline's pages come before the run and half after, so that a drift in speed cancels out."""
    source, cores = inputs.many_files(inputs.pixels(inputs.pages)), workers.usable_cores()

    def in_calls(paths: list[Path]) -> Counter[str]:
        with workers.threads(cores) as pool:
            pages = pool.map(lambda path: workers.call(seconds_in_calls, path), paths)
            return sum(map(Counter, pages), Counter[str]())

    paths = sorted(source.iterdir())
    before, flow = in_calls(paths[::2]), run(inputs, source)
    bare = before + in_calls(paths[1::2])
    show(f"run, {inputs.pages} files", flow, "bare networks and Tesseract", Measured(bare.total() / cores))
    print("  bare core seconds:", ", ".join(f"{name} {seconds:.1f}" for name, seconds in bare.most_common()))
    stages(inputs)


def network(inputs: Inputs) -> None:
    torch.set_num_threads(1)
    page, ours = np.asarray(letter_page()), Cleaner.load()
    theirs, pages = (
        Cleaner(TorchRunner(Network(SYSTEMS["moe-resnet"].architecture))),
        [page] * (64 if ours.runner.on_gpu else 1),
    )

    def warm_up(cleaner: Cleaner, pages: list[Pixels]) -> None:
        cleaner.restore(pages if ours.runner.on_gpu else [pages[0][:512, :512]])

    for cleaner in (ours, theirs):
        warm_up(cleaner, pages)
    fast, slow = call(lambda: ours.restore(pages)), call(lambda: theirs.restore(pages))
    show(f"{len(pages)} letter pages", fast, "moe-resnet", slow)
    other = Cleaner(TorchRunner(Checkpoint.load("default").network, precision=torch.float32))
    warm_up(other, pages)
    show("the same", fast, "torch in float32", call(partial(other.restore, pages)))
    coloured = [to_rgb(page)] * len(pages)
    warm_up(ours, coloured)
    show("in colour", call(lambda: ours.restore(coloured)), "moe-resnet", slow)


def engines(inputs: Inputs) -> None:
    pages = [to_grey(page) for page in inputs.pixels(min(inputs.pages, 6))]

    def reading(tesseract: Tesseract) -> Measured:
        return call(lambda: [tesseract.read(page) for page in pages])

    show("resident Tesseract", reading(Tesseract()), "pytesseract", reading(Tesseract(engine="command")))


def commands(inputs: Inputs) -> None:
    library = (
        "import sys, glob, docclean, PIL.Image; docclean.Cleaner.load()(map(PIL.Image.open, glob.glob(sys.argv[1])))"
    )
    for count in (1, inputs.pages):
        source = inputs.many_files(inputs.pixels(count))
        baseline = command([BIN / "python", "-c", library, source / "*"])
        show(
            f"clean, {count} files",
            command([BIN / "docclean", "clean", source, inputs.fresh("out")]),
            "library",
            baseline,
        )
    evaluate: Command = [
        BIN / "docclean",
        "evaluate",
        source,
        inputs.fresh("out"),
        "--pages",
        "2",
        "--baseline",
        "resized",
    ]
    cold = command(evaluate)
    show("evaluate, 2 pages, cached", command(evaluate), "not cached", cold)
    train: Command = [BIN / "docclean", "train", "--minutes", "0.25", "--out", inputs.work / "model"]
    show("train for 15 s", command(train), "its budget", Measured(15))


@contextmanager
def _running(*arguments: str | Path) -> Iterator[None]:
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@patch.dict(os.environ, PREFECT_API_AUTH_STRING=new_password())
def deployment(inputs: Inputs) -> None:
    """Also Dask, whose workers report to the same server."""
    source, port = inputs.many_files(inputs.pixels(1)), str(free_port())
    url, direct = f"http://127.0.0.1:{port}/api", run(inputs, source)
    with _running(BIN / "docclean", "serve", source, inputs.fresh("served"), "--port", port):
        time.sleep(20)
        start: Command = [BIN / "prefect", "deployment", "run", "clean-and-ocr/default", "--watch"]
        show("the deployment, 1 file", command(start, PREFECT_API_URL=url), "run", direct)
        source, times, texts = inputs.many_files(inputs.pixels(inputs.pages)), [], []
        for count in ("1", "2"):
            address = f"tcp://127.0.0.1:{free_port()}"
            scheduler = "--host", address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            pool = "--nworkers", count, "--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard"
            with _running(BIN / "dask", "scheduler", *scheduler), _running(BIN / "dask", "worker", address, *pool):
                time.sleep(5)
                times.append(run(inputs, source, "--dask", address, PREFECT_API_URL=url))
            texts.append({path.name: path.read_text() for path in inputs.work.glob("out/text/*")})
        show(f"two Dask workers, {inputs.pages} files", times[1], "one", times[0])
        print("  identical texts:", texts[0] == texts[1])
