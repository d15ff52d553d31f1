"""RapidOCR's networks, on OpenVINO: finding lines of text, telling which way up they are, and reading them."""

import functools
import importlib.util
import itertools
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from docclean.errors import SetupError
from docclean.imaging.lines import Strip
from docclean.imaging.pixels import Pixels, resize, to_rgb
from docclean.text import Line, Word

PARTS = {"Det": "det", "Cls": "cls", "Rec": "rec"}  # RapidOCR's names, and what a model's file name holds
STRIDE = 32  # of the detector
HEIGHT, WIDTH_STEP = 48, 64  # of a strip; OpenVINO prepares anew for each width
LONGEST_STRIP = 6400
FLIP_WIDTH = 192
MAX_LINES = 20_000
LIKELY_TEXT = 0.6  # the detector's chance somewhere in a line; its mean would fall with a run of dots


def model_files(folder: str | None) -> dict[str, Path]:
    """Those of `folder`, and RapidOCR's own for each part that it lacks."""
    package = importlib.util.find_spec("rapidocr")
    assert package and package.origin
    shipped = Path(package.origin).with_name("models")
    given = {part: sorted(Path(folder).glob(f"*{tag}*.onnx")) if folder else [] for part, tag in PARTS.items()}
    if folder and (not any(given.values()) or max(map(len, given.values())) > 1):
        remedy = "It needs at most one each of *det*.onnx, *cls*.onnx and *rec*.onnx."
        raise SetupError(f"{folder} does not hold one set of RapidOCR models.", remedy)
    return {part: (given[part] or sorted(shipped.glob(f"*{tag}*.onnx")))[0] for part, tag in PARTS.items()}


class Rapid:
    """Every model is named by its path, so RapidOCR downloads none."""

    def __init__(self, folder: str | None = None) -> None:
        # Importing OpenVINO's converter, as the package does if it can, would send telemetry.
        sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
        from rapidocr import EngineType, RapidOCR

        options: dict[str, Any] = {
            "Global.log_level": "critical",
            "EngineConfig.openvino.inference_num_threads": 1,
            "EngineConfig.openvino.enable_cpu_pinning": False,
        }
        for part, path in model_files(folder).items():
            options |= {f"{part}.engine_type": EngineType.OPENVINO, f"{part}.model_path": str(path)}
        self._whole = RapidOCR(params=options)
        self._config = self._whole.cfg
        self._one_at_a_time = threading.Lock()

    @functools.cache  # noqa: B019  (an engine lasts as long as its process)
    def _session(self, part: str) -> Any:
        from rapidocr.inference_engine.base import get_engine

        config = self._config[part]
        config.engine_cfg = self._config.EngineConfig.openvino
        try:
            return get_engine(config.engine_type)(config)
        except RuntimeError as error:
            raise SetupError(
                f"{config.model_path} cannot be loaded ({error}).", "Give RapidOCR's ONNX models."
            ) from error

    @functools.cached_property
    def characters(self) -> list[str]:
        """For each output of the recogniser. The first is the blank."""
        if not self._session("Rec").have_key():
            raise SetupError(
                f"{self._config.Rec.model_path} does not list its characters.", "Give RapidOCR's ONNX models."
            )
        return ["", *self._session("Rec").get_character_list(), " "]

    def _run(self, part: str, images: Sequence[Pixels]) -> np.ndarray:
        batch = np.stack([to_rgb(image)[..., ::-1] for image in images]).transpose(0, 3, 1, 2) / np.float32(127.5) - 1
        with self._one_at_a_time:
            return np.array(self._session(part)(np.ascontiguousarray(batch)))

    def read_by_itself(self, page: Pixels) -> str:
        """What RapidOCR gives with its own defaults, for comparison."""
        lines = getattr(self._whole(np.ascontiguousarray(to_rgb(page)[..., ::-1])), "txts", None)
        return "".join(f"{line}\n" for line in lines or ())

    def find_lines(self, page: Pixels, scale: float) -> list[Strip]:
        """In the page's own pixels, which the detector sees at `scale`."""
        from rapidocr.ch_ppocr_det.utils import DBPostProcess

        height, width = (max(round(side * scale), 1) for side in page.shape[:2])
        # A margin lets it find a line that touches the edge.
        margins = STRIDE // 2, STRIDE // 2 + -height % STRIDE, STRIDE // 2, STRIDE // 2 + -width % STRIDE
        seen = resize(page, width, height)
        seen = cv2.copyMakeBorder(seen, *margins, cv2.BORDER_CONSTANT, value=[float(np.median(seen[::4, ::4]))] * 3)
        config = self._config.Det
        outline = DBPostProcess(config.thresh, 0, MAX_LINES, config.unclip_ratio, "fast", True)
        chances = self._run("Det", [seen])[0, 0]
        mask = cv2.dilate((chances > config.thresh).view(np.uint8), outline.dilation_kernel)
        # Corners come back as whole numbers, so they are asked for in tenths.
        quads = outline.boxes_from_bitmap(chances, mask, 10 * seen.shape[1], 10 * seen.shape[0])[0] / 10
        smooth, stretch = cv2.blur(chances, (3, 3)), (page.shape[1] / width, page.shape[0] / height)
        likely = (quad for quad in quads if Strip.around(quad).cut(smooth, STRIDE).max() > LIKELY_TEXT)
        return [Strip.around((quad - STRIDE // 2) * stretch) for quad in likely]

    def upside_down(self, page: Pixels, strips: Sequence[Strip]) -> np.ndarray:
        """The chance of that for each strip, judged by its middle, against the same turned over."""
        middles = [strip.middle(FLIP_WIDTH / HEIGHT * 1.5).cut(page, HEIGHT) for strip in strips]
        views = [resize(view, FLIP_WIDTH, HEIGHT) for middle in middles for view in (middle, middle[::-1, ::-1])]
        chances = np.array([self._run("Cls", [view])[0, 1] for view in views]).reshape(-1, 2)
        return (chances[:, 0] + 1 - chances[:, 1]) / 2

    def read(self, page: Pixels, strip: Strip, mirrored: bool = False) -> Line:
        """A word is as sure as its least sure character."""
        strip = strip.turned(180) if mirrored else strip
        image = strip.cut(page, HEIGHT)[:: -1 if mirrored else 1]
        image = resize(image, min(image.shape[1], LONGEST_STRIP), HEIGHT)
        padded = cv2.copyMakeBorder(
            image, 0, 0, 0, -image.shape[1] % WIDTH_STEP, cv2.BORDER_CONSTANT, value=[127.5] * 3
        )
        chances = self._run("Rec", [padded])[0]
        share = padded.shape[1] / len(chances) / image.shape[1]  # of the strip, for each frame
        return list(_words(self._glyphs(chances), strip, share))

    def _glyphs(self, chances: np.ndarray) -> Iterator[tuple[str, float, float]]:
        """Each character with its middle frame and its chance."""
        codes = chances.argmax(1)
        peaks = chances[range(len(codes)), codes].tolist()
        for code, run in itertools.groupby(range(len(codes)), codes.tolist().__getitem__):
            if code:
                frames = list(run)
                yield self.characters[code], (frames[0] + frames[-1] + 1) / 2, max(peaks[frame] for frame in frames)


def _words(glyphs: Iterator[tuple[str, float, float]], strip: Strip, share: float) -> Iterator[Word]:
    for is_space, run in itertools.groupby(glyphs, lambda glyph: glyph[0].isspace()):
        if not is_space:
            characters, frames, chances = zip(*run)
            box = strip.box_between(frames[0] * share, frames[-1] * share)
            yield Word("".join(characters), box, round(100 * min(chances), 1), strip.angle)


def engine(folder: str | None = None) -> Rapid:
    """One for each process."""
    return _engines(folder)


_engines = functools.cache(Rapid)
