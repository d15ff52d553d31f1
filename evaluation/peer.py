"""RapidOCR as it comes, for comparison."""

import functools
from typing import Any

import numpy as np

import docclean.model.runtime  # noqa: F401  (it imports OpenVINO without its telemetry)
from docclean.imaging.pixels import Pixels, to_rgb
from docclean.ocr.rapid_models import model_files


@functools.cache
def _engine() -> Any:
    """Every model is named by its path, so none is downloaded."""
    from rapidocr import EngineType, RapidOCR

    options = {
        "Global.log_level": "critical",
        "EngineConfig.openvino.inference_num_threads": 1,
        "EngineConfig.openvino.enable_cpu_pinning": False,
    }
    for part, path in model_files(None).items():
        options |= {f"{part.title()}.engine_type": EngineType.OPENVINO, f"{part.title()}.model_path": str(path)}
    return RapidOCR(params=options)


def read(page: Pixels) -> str:
    lines = getattr(_engine()(np.ascontiguousarray(to_rgb(page)[..., ::-1])), "txts", None)
    return "".join(f"{line}\n" for line in lines or ())
