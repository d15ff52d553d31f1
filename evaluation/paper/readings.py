"""Each system's reading of one sample. This runs in a worker, and its results are cached by content."""

import functools
import hashlib
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

lazy import cv2
lazy import numpy as np

from docclean.batch.settings import Settings
from docclean.errors import SetupError
from docclean.files import digest_of, write_text
from docclean.pipeline.settings import ReadingSettings
from evaluation.paper.settings import Baseline, EvaluationSettings
lazy import docclean
lazy from docclean.formats.page import Page
lazy from docclean.imaging.pixels import Pixels, to_grey, to_png, turn
lazy from docclean.model.catalogue import fingerprint
lazy from docclean.ocr import rapid
lazy from docclean.ocr.language_names import normalised
lazy from docclean.ocr.tesseract import ReadingTimedOut, Tesseract, installed_languages, require_languages
lazy from docclean.pipeline.geometry import Geometry, at_working_scale, find_geometry
lazy from docclean.pipeline.loading import load_cleaner, page_reader
lazy from docclean.text import text_of
lazy from evaluation import peer
lazy from evaluation.metrics import count_against, mismatch, psnr
lazy from evaluation.paper.datasets import Loaded, Sample

Views = dict[str, dict[str, Any]]
"""The text, and the PSNR where there is one, of each image that a system gives. The main one is named ''."""


def prepare(settings: EvaluationSettings) -> None:
    require_languages(normalised(settings.lang))
    for model in settings.model:
        load_cleaner(model, settings.device)


def measure(sample: Sample, settings: EvaluationSettings, cache: Path) -> list[dict[str, Any]]:
    """One row for each system."""
    page = sample.load()

    def cached(pixels: Pixels, system: str, compute: Callable[[], Views]) -> Views:
        about = json.dumps([system, settings.lang, _code_digest(), pixels.shape])
        kept = cache / f"{hashlib.sha256(about.encode() + _digest(pixels)).hexdigest()[:32]}.json"
        if kept.exists():
            return dict(json.loads(kept.read_text()))
        views = compute()
        if not any(view.get("timed out") for view in views.values()):
            write_text(kept, json.dumps(views), durable=False)
        return views

    def as_it_is(pixels: Pixels) -> Views:
        return cached(pixels, f"raw {lang}", lambda: {"": _read(lang, pixels)})

    reader = page_reader(Settings(lang=settings.lang, device=settings.device))
    lang = cached(page.pixels, "language", lambda: {"": {"name": reader.language_of(page.pixels).reads_as}})[""]["name"]
    systems = {"raw": as_it_is(page.pixels)}
    for baseline in settings.baseline:
        if baseline not in systems and (baseline != "ocrmypdf" or shutil.which(baseline)):
            systems[baseline] = cached(page.pixels, baseline, partial(_baseline, baseline, page.pixels, lang))
    original = "" if page.original is None else _digest(page.original).hex()
    geometry = functools.cache(lambda: find_geometry(page.pixels, rapid.engine())[0])
    for name, model in settings.named_models.items():
        through = partial(_through, reader.settings.model_copy(update={"model": model}), page, geometry, lang)
        systems[name] = cached(page.pixels, fingerprint(model) + original, through)
    if page.original is not None:
        systems = {"original": as_it_is(page.original)} | systems
        systems["raw"][""]["psnr"] = psnr(page.original, page.pixels)
    texts = {name: views[""]["text"] for name, views in systems.items()}
    return [
        {"dataset": sample.dataset, "file": sample.source.name, "page": sample.number, "condition": sample.condition}
        | {"system": f"{name} {view}".strip(), "psnr": result.get("psnr")}
        | _scores(result["text"], texts["raw"], texts.get("original"), page.truth)
        for name, views in systems.items()
        for view, result in views.items()
    ]


@functools.cache
def _code_digest() -> str:
    """Of all that a reading depends on, but for the page and the checkpoint."""
    library = Path(docclean.__file__).parent
    shipped = (path for path in sorted(library.rglob("*")) if path.suffix in (".py", ".onnx", ".safetensors"))
    files = [Path(__file__), *(path for path in shipped if "training" not in path.parts)]
    versions = [version(name) for name in ("tesserocr", "rapidocr", "openvino", "torch", "opencv-python-headless")]
    return hashlib.sha256(repr([*map(digest_of, files), versions, installed_languages()]).encode()).hexdigest()


def _digest(pixels: Pixels) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(pixels).data).digest()


def _scores(text: str, raw: str, original: str | None, truth: str | None) -> dict[str, Any]:
    scores = {"improvement": mismatch(text, raw)} if original is None else {"deterioration": mismatch(original, text)}
    return scores | ({} if truth is None else count_against(truth, text)._asdict())


def _read(lang: str, pixels: Pixels, dpi: int = 0) -> dict[str, Any]:
    try:
        return {"text": text_of(Tesseract(lang).read(to_grey(pixels), dpi=dpi))}
    except ReadingTimedOut:
        return {"text": "", "timed out": True}


def _baseline(name: Baseline, pixels: Pixels, lang: str) -> Views:
    if name == "rapidocr":
        return {"": {"text": peer.read(pixels)}}
    scaled = at_working_scale(pixels, rapid.engine())[0]
    if name == "ocrmypdf":
        return {"": {"text": _ocrmypdf(lang, scaled)}}
    return {"": _read(lang, sauvola(to_grey(scaled)) if name == "sauvola" else scaled, 300)}


def _through(settings: ReadingSettings, page: Loaded, geometry: Callable[[], Geometry], lang: str) -> Views:
    """The restored page, which every system has. With a lettering plane, also the readings that `run` gives."""
    reader, views = page_reader(settings), Views()
    if reader.cleaner.architecture.lettering:
        result = reader(Page(page.pixels, None))
        texts, cleaned = {"lettering": result.texts.cleaned, "delivered": result.texts.delivered}, result.cleaned
        views = {name: {"text": text, "timed out": bool(result.facts.flags)} for name, text in texts.items()}
    else:
        cleaned = reader.cleaner.cleaned(reader.cleaner.levelled(page.pixels, geometry()))
    assert cleaned
    if page.original is None and not cleaned.is_rendered:
        return {"": _read(lang, cleaned.restoration.page, 300)} | views
    # Read as the original is read, so that a perfect restoration shows no deterioration.
    restored = turn(reader.cleaner.finished(cleaned), -cleaned.geometry.turns)
    return {
        "": _read(lang, restored) | ({} if page.original is None else {"psnr": psnr(page.original, restored)})
    } | views


def sauvola(grey: Pixels, window: int = 51, k: float = 0.2) -> Pixels:
    mean = cv2.boxFilter(grey, cv2.CV_32F, (window, window))
    deviation = np.sqrt((cv2.sqrBoxFilter(grey, cv2.CV_32F, (window, window)) - mean**2).clip(0))
    return np.where(grey > mean * (1 + k * (deviation / 127.5 - 1)), 255, 0).astype(np.uint8)


def _ocrmypdf(lang: str, scaled: Pixels) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "page.png").write_bytes(to_png(scaled))
        options = "--clean --deskew --image-dpi 300 --jobs 1 --output-type pdf --optimize 0 --sidecar page.txt"
        command = ["ocrmypdf", *options.split(), "--language", lang, "page.png", "page.pdf"]
        finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if finished.returncode:
            raise SetupError(f"OCRmyPDF failed: {finished.stderr.strip()}", "Leave it out with --baseline resized.")
        return Path(folder, "page.txt").read_text(encoding="utf-8")
