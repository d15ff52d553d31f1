"""Exporting the parts of a network as graphs without weights, for cleaning/graph_runner.py."""

from collections.abc import Callable, Iterator
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.export import Dim

from docclean.cleaning.tiling import STRIDE
from docclean.model import parts
from docclean.model.architecture import LINE_HEIGHT, LINE_WIDTH_STEP
from docclean.model.network import Network

PREFIX = "network."


class _Part(nn.Module):
    def __init__(self, network: Network, function: Callable[..., dict[str, Tensor]]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, inputs: list[Tensor]) -> dict[str, Tensor]:
        return self.function(self.network, *inputs)


def graphs(network: Network) -> Iterator[tuple[str, bytes]]:
    for planes in (1, 3):
        tile = torch.zeros(1, 6 * STRIDE, 7 * STRIDE, planes, dtype=torch.uint8)
        for part in (parts.generator, parts.unblender):
            sides = {1: STRIDE * Dim("rows"), 2: STRIDE * Dim("columns")}
            yield f"{part.__name__}-{planes}", _graph(_Part(network, part), [tile], [sides])
    line = [torch.zeros(1, 2, LINE_HEIGHT, 3 * LINE_WIDTH_STEP), torch.tensor([40])]
    yield "recogniser", _graph(_Part(network, parts.recogniser), line, [{3: LINE_WIDTH_STEP * Dim("steps")}, None])


def _graph(part: _Part, example: list[Tensor], sides: list[Any]) -> bytes:
    # Optimising would fold weights into each other, and they would lose their names.
    program = torch.onnx.export(
        part.eval(), (example,), dynamic_shapes=[sides], output_names=list(part(example)), optimize=False, verbose=False
    )
    assert program
    model = program.model_proto
    graph, weights = model.graph, [each for each in model.graph.initializer if each.name.startswith(PREFIX)]
    used = {name for node in graph.node for name in node.input}
    for each in weights:
        graph.initializer.remove(each)
        if each.name in used:
            graph.input.append(
                onnx.helper.make_tensor_value_info(each.name.removeprefix(PREFIX), each.data_type, each.dims)
            )
    for node in graph.node:
        node.input[:] = [name.removeprefix(PREFIX) for name in node.input]
    # What is left of the export's notes holds paths of the machine that made it.
    graph.ClearField("value_info")
    for each in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        each.ClearField("metadata_props")
    return bytes(model.SerializeToString())
