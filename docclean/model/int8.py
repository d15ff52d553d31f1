"""Convolutions in 8-bit integers, given the range that each channel of their input was seen to take."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from docclean.model.catalogue import fingerprint
from docclean.model.runtime import Graph, nodes, ops, ov

RANGES = Path(__file__).with_name("ranges")
LEAST_CHANNELS = 16

type Ranges = dict[str, np.ndarray]
"""By a convolution's name, the least and the greatest value of each input channel: (2, channels)."""


def ranges_file(weights: Path, graph: str) -> Path:
    return RANGES / f"{graph}-{fingerprint(weights)}.safetensors"


def shipped_ranges(weights: Path, graph: str) -> Ranges:
    """There are none for weights other than those that were observed, which then stay in floats."""
    return load_file(file) if (file := ranges_file(weights, graph)).exists() else {}


def quantise(model: ov.Model, ranges: Ranges, weight_bits: int = 7) -> None:
    """Without VNNI a processor adds two products in 16 bits, so 8-bit weights need inputs that are mostly small."""
    for node in nodes(model, "Convolution"):
        if (seen := ranges.get(node.friendly_name)) is None:
            continue
        reach = abs(seen).max(0).reshape(1, -1, 1, 1)
        # Halfway to the widest channel, as in SmoothQuant: other pages reach further than those that were seen.
        reach = np.sqrt(reach.clip(reach.max() / 1000) * reach.max())
        low, high = (0, 255) if seen.min() >= 0 else (-128, 127)
        step = reach / high
        weights = node.input_value(1).get_node().get_data() * step
        unit = abs(weights).max((1, 2, 3), keepdims=True).clip(1e-12) / (2 ** (weight_bits - 1) - 1)
        whole = ops.convert(ops.constant((weights / unit).round().astype(np.int8)), "f32")
        levels = ops.fake_quantize(node.input_value(0), low * step, high * step, np.float32(low), np.float32(high), 256)
        node.set_arguments([levels.output(0), ops.multiply(whole, unit).output(0)])


def observe(model: ov.Model, samples: Iterable[np.ndarray]) -> Ranges:
    watched = [node for node in nodes(model, "Convolution") if _is_costly(node)]
    ends = [end(node.input_value(0), [0, 2, 3]) for node in watched for end in (ops.reduce_min, ops.reduce_max)]
    seen = list(zip(*map(Graph(ov.Model(ends, model.get_parameters())), samples)))
    return {
        node.friendly_name: np.stack([np.min(lows, 0), np.max(highs, 0)])
        for node, lows, highs in zip(watched, seen[::2], seen[1::2])
    }


def _is_costly(node: ov.Node) -> bool:
    """It has many channels, and its input grows with the page."""
    shape = node.input_value(0).get_partial_shape()
    return node.input_value(1).get_shape()[1] >= LEAST_CHANNELS and shape[3].is_dynamic
