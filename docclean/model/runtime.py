"""Running a graph on one core, in OpenVINO."""

import sys
import threading

import numpy as np

# Importing OpenVINO's converter, as the package does if it can, would send telemetry.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
from openvino.passes import ConstantFolding, Manager  # noqa: E402

ops = ov.opset15
CORE = ov.Core()
# Left to itself it would use bfloat16 on some processors, for the few layers that are not in integers.
OPTIONS = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False, "INFERENCE_PRECISION_HINT": "f32"}


class Graph:
    def __init__(self, model: ov.Model, keeps_buffers: bool = True) -> None:
        """The buffers for a page are hundreds of megabytes, which the next graph needs for its own."""
        self._keeps_buffers = keeps_buffers
        self._request = CORE.compile_model(model, "CPU", OPTIONS).create_infer_request()
        self.outputs = [min(output.names, default="") for output in model.outputs]
        self._one_at_a_time = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        with self._one_at_a_time:
            results = self._request.infer(list(map(np.ascontiguousarray, inputs))).to_tuple()
            if not self._keeps_buffers:
                self._request.get_compiled_model().release_memory()
            return results


def fold_constants(model: ov.Model) -> ov.Model:
    manager = Manager()
    manager.register_pass(ConstantFolding())
    manager.run_passes(model)
    return model


def nodes(model: ov.Model, kind: str) -> list[ov.Node]:
    return [node for node in model.get_ordered_ops() if node.get_type_name() == kind]
