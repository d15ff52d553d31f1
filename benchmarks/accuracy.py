"""Word and token error on scans with truth, beside Tesseract, OCRmyPDF and RapidOCR. WORK keeps what is finished."""

import argparse
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measure import BIN
from docclean.batch.find import Source, dataset_of, find
from docclean.files import write_text
from docclean.formats.document import pages_in
from docclean.imaging.pixels import Pixels
from docclean.text_files import read_text
from evaluation import peer
from evaluation.metrics import count_against, word_error

FOLDERS = {
    "Tesseract": "docclean/text-raw",
    "OCRmyPDF": "ocrmypdf",
    "RapidOCR": "rapidocr",
    "docclean": "docclean/text",
    "--no-compare": "quick/text",
}
LANGUAGES = {"french": "fra", "german": "deu"}  # OCRmyPDF has to be told, by the first word of a dataset's name
PAGE_PIXELS = 3300  # 11 inches at 300 dpi


def ocrmypdf(pixels: Pixels, source: Source) -> str:
    """Enlarged to about 300 dpi, where it reads best."""
    image, zoom = Image.fromarray(pixels), max(PAGE_PIXELS / max(pixels.shape), 1)
    language = LANGUAGES.get(dataset_of(source.name).split("-")[0], "eng")
    with tempfile.TemporaryDirectory() as folder:
        size = round(image.width * zoom), round(image.height * zoom)
        (image.resize(size) if zoom > 1.2 else image).save(f"{folder}/page.tif", dpi=(300, 300))
        options = f"--quiet --jobs 1 --clean --deskew --output-type none --sidecar text -l {language}".split()
        subprocess.run(["ocrmypdf", *options, "page.tif", "-"], cwd=folder, check=True)
        return Path(folder, "text").read_text()


def rapidocr(pixels: Pixels, source: Source) -> str:
    return peer.read(pixels)


PEERS = {"rapidocr": rapidocr, "ocrmypdf": ocrmypdf}


def read_with(name: str, work: Path, source: Source) -> None:
    if not (target := work / name / f"{source.name}.txt").exists():
        write_text(target, PEERS[name](np.asarray(next(pages_in(source.path)).pixels), source))


def errors(sources: list[Source], folder: Path) -> pd.DataFrame:
    counts = pd.DataFrame(
        count_against(read_text(source.truth), read_text(folder / f"{source.name}.txt"))
        for source in sources
        if source.truth
    )
    total = counts.groupby([dataset_of(source.name) for source in sources]).sum()
    words, tokens = (
        word_error(*(total[f"{count}{unit}"].to_numpy() for count in ("right", "found", "wanted")))
        for unit in ("", "_tokens")
    )
    return pd.DataFrame({"word": words, "token": tokens, "right": total.right})


def main(scans: Path, work: Path) -> None:
    sources = [source for source in find(scans).sources if source.truth]
    with ProcessPoolExecutor() as pool:
        for name in PEERS:
            list(pool.map(partial(read_with, name, work), sources))
    subprocess.run([BIN / "docclean", "run", scans, work / "docclean"], check=True)
    subprocess.run([BIN / "docclean", "run", scans, work / "quick", "--no-compare"], check=True)
    table = pd.concat({name: errors(sources, work / folder) for name, folder in FOLDERS.items()}, axis=1)
    print(table.round(2).to_string())
    for name in ("docclean", "--no-compare"):
        print(f"Geometric mean of {name} over RapidOCR:")
        print(np.exp(np.log(table[name] / table["RapidOCR"]).mean()).round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("scans", type=Path)
    parser.add_argument("work", type=Path)
    main(**vars(parser.parse_args()))
