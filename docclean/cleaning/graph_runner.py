"""Running a checkpoint of the default architecture on a CPU, without torch."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from docclean.cleaning.runner import Part, Results
from docclean.model.architecture import describe, opening
from docclean.model.int8 import quantise, shipped_ranges
from docclean.model.runtime import CORE, Graph, fold_constants, ops, ov

GRAPHS = Path(__file__).parents[1] / "model" / "graphs"


class GraphRunner:
    on_gpu = False

    def __init__(self, checkpoint: Path, in_integers: bool = True) -> None:
        """Integers are for a checkpoint whose ranges are shipped."""
        self.architecture, self._checkpoint, self._in_integers = describe(checkpoint)[0], checkpoint, in_integers
        with opening(checkpoint):
            self._weights = load_file(checkpoint)
        self._graph = functools.cache(self._compiled)

    def start(self, part: Part, *inputs: np.ndarray, **options: int) -> Callable[[], Results]:
        """A graph takes one tile or line at a time, and has no routes."""
        graph = self._graph(part if part == "recogniser" else f"{part}-{inputs[0].shape[3]}")
        results = dict(zip(graph.outputs, graph(*inputs)))
        return lambda: results

    def model(self, name: str) -> ov.Model:
        """A graph is stored without weights: they are inputs that bear their names in the checkpoint."""
        model = CORE.read_model(GRAPHS / f"{name}.onnx")
        with opening(self._checkpoint):
            for parameter in model.get_parameters():
                if "." in parameter.friendly_name:
                    weights = self._weights[parameter.friendly_name].reshape(list(parameter.shape))
                    parameter.output(0).replace(ops.constant(weights.astype(np.float32)).output(0))
                    model.remove_parameter(parameter)
        return fold_constants(model)

    def _compiled(self, name: str) -> Graph:
        model = self.model(name)
        if self._in_integers:
            quantise(model, shipped_ranges(self._checkpoint, name))
        return Graph(model, keeps_buffers=name == "recogniser")
