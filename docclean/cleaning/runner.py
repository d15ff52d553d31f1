"""What runs a network: OpenVINO where there are graphs for it and no GPU, and otherwise torch."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from docclean.model.architecture import Architecture, describe
from docclean.model.catalogue import locate
lazy from docclean.cleaning.devices import choose_device
lazy from docclean.cleaning.graph_runner import GraphRunner
lazy from docclean.cleaning.torch_runner import TorchRunner
lazy from docclean.model.checkpoint import Checkpoint

type Part = Literal["classifier", "generator", "unblender", "recogniser"]
"""A function of model/parts.py."""
type Results = dict[str, np.ndarray]


class Runner(Protocol):
    architecture: Architecture
    on_gpu: bool

    def start(self, part: Part, *inputs: np.ndarray, **options: int) -> Callable[[], Results]:
        """Returns a function that waits for the results."""


def load_runner(model: str | Path, device: str) -> Runner:
    path = locate(model)
    if describe(path)[0] == describe(locate("default"))[0] and _means_cpu(device):
        return GraphRunner(path)
    return TorchRunner(Checkpoint.load(path).network, device)


def _means_cpu(device: str) -> bool:
    return device == "cpu" or (device == "auto" and not (_has_nvidia_driver() and choose_device(device).type == "cuda"))


def _has_nvidia_driver() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False
