"""Export the graphs, and observe the ranges that let them run in integers: export_default.py TRAIN.

Run it after any change to the default model or to RapidOCR's, and then fit_chooser.py. See docs/model-card.md.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from safetensors.numpy import save_file

from docclean.batch.find import find
from docclean.cleaning.graph_runner import GRAPHS, GraphRunner
from docclean.formats.document import pages_in
from docclean.imaging.paper import even_paper
from docclean.imaging.pixels import Pixels, rescale, to_grey, to_rgb
from docclean.model import int8
from docclean.model.catalogue import locate
from docclean.model.checkpoint import Checkpoint
from docclean.ocr import rapid
from docclean.ocr.rapid_models import parted_recogniser, read_model
from docclean.pipeline.geometry import at_working_scale
from docclean.training.export import graphs
from docclean.training.material import Material, draw_pairs
from docclean.training.patches import inked_patches

SCANS = "receipts", "typescripts", "french-typescripts", "french-books", "letters", "reports", "tobacco"
PAGES, PATCHES, LINES, DAMAGED_PATCHES = 3, 3, 6, 200  # of each set, of each page, of each page, and in all
DETECTED_SCALE, LONGEST_LINE = 0.4, 12


def pages(corpus: Path, random: Random) -> Iterator[Pixels]:
    for name in SCANS:
        for source in random.sample(find(corpus / name).sources, PAGES):
            yield at_working_scale(np.asarray(next(pages_in(source.path)).pixels), rapid.engine())[0]


def main(corpus: Path) -> None:
    random, default, engine = Random(0), locate("default"), rapid.engine()
    for name, graph in graphs(Checkpoint.load(default).network):
        (GRAPHS / f"{name}.onnx").write_bytes(graph)
    for stale in int8.RANGES.glob("*.safetensors"):
        stale.unlink()
    scans = list(pages(corpus, random))
    # Made damage, and made text, reach further than most scans do.
    patches = list(draw_pairs(Material(), DAMAGED_PATCHES, random).noisy.permute(0, 2, 3, 1).numpy())
    lines = [
        rapid.line_image(image, strip.middle(LONGEST_LINE), skim=random.random() < 0.5)
        for image in (*scans, *patches)
        for strips in [engine.find_lines(image, DETECTED_SCALE)]
        for strip in random.sample(strips, min(len(strips), LINES))
    ]
    seen = [rapid.with_margins(rescale(image, DETECTED_SCALE)) for image in (*scans, *patches)]
    patches += [patch for scan in scans for patch in inked_patches(even_paper(scan), (256, 256), random)[:PATCHES]]
    runner = GraphRunner(default)
    for weights, name, model, samples in (
        (engine.files["det"], "det", read_model(engine.files["det"]), map(rapid.as_input, seen)),
        (engine.files["rec"], "rec", parted_recogniser(engine.files["rec"])[0], map(rapid.as_input, lines)),
        (default, "generator-1", runner.model("generator-1"), (to_grey(each)[None, ..., None] for each in patches)),
        (default, "generator-3", runner.model("generator-3"), (to_rgb(each)[None] for each in patches)),
    ):
        save_file(int8.observe(model, samples), int8.ranges_file(weights, name))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
