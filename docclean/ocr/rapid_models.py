"""RapidOCR's three networks: where their files are, and the graphs that we make of them."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

lazy import numpy as np

from docclean.errors import SetupError
lazy from docclean.model.runtime import CORE, fold_constants, nodes, ops, ov

PARTS = "det", "cls", "rec"  # what a model's file name holds
REMEDY = "Give RapidOCR's ONNX models."
FIRST_RARE_CHARACTER = "\u2200"  # before it lie alphabets and signs, and after it symbols, Chinese and Japanese
CLEAR_LOGIT = 14  # a frame that gives a common character more than this hardly ever prefers a rare one


def model_files(folder: str | None) -> dict[str, Path]:
    """Those of `folder`, and RapidOCR's own for each part that it lacks."""
    package = importlib.util.find_spec("rapidocr")
    assert package and package.origin
    shipped = Path(package.origin).with_name("models")
    given = {part: sorted(Path(folder).glob(f"*{part}*.onnx")) if folder else [] for part in PARTS}
    if folder and (not any(given.values()) or max(map(len, given.values())) > 1):
        remedy = "It needs at most one each of *det*.onnx, *cls*.onnx and *rec*.onnx."
        raise SetupError(f"{folder} does not hold one set of RapidOCR models.", remedy)
    return {part: (given[part] or sorted(shipped.glob(f"*{part}*.onnx")))[0] for part in PARTS}


def read_model(file: Path) -> ov.Model:
    try:
        return fold_constants(CORE.read_model(file))
    except RuntimeError as error:
        raise SetupError(f"{file} cannot be loaded ({error}).", REMEDY) from error


@dataclass
class Head:
    """The recogniser's last layer. Nineteen of its outputs in twenty are rare, and few frames need them."""

    characters: list[str]
    weights: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        self._common = np.flatnonzero([character < FIRST_RARE_CHARACTER for character in self.characters])
        self._common_weights = np.ascontiguousarray(self.weights[:, self._common])

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best character of each frame, and its chance."""
        logits = features @ self._common_weights + self.bias[self._common]
        codes, chances = self._common[logits.argmax(1)], _best_chances(logits)
        if (unclear := logits.max(1) < CLEAR_LOGIT).any():
            logits = features[unclear] @ self.weights + self.bias
            codes[unclear], chances[unclear] = logits.argmax(1), _best_chances(logits)
        return codes, chances


def _best_chances(logits: np.ndarray) -> np.ndarray:
    return 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)


def parted_recogniser(file: Path) -> tuple[ov.Model, Head]:
    """All but its last layer, for strips of any height, and that layer."""
    model = read_model(file)
    try:
        characters = model.get_rt_info(["framework", "character"]).astype(str).splitlines()
        pooling, product, sum_ = (nodes(model, kind)[-1] for kind in ("AvgPool", "MatMul", "Add"))
        weights, bias = (np.array(node.input_value(1).get_node().get_data()) for node in (product, sum_))
    except (RuntimeError, IndexError, AttributeError) as error:
        raise SetupError(f"{file} is no PP-OCR recogniser that lists its characters.", REMEDY) from error
    # It was trained on several heights, but is published with a pooling that fits only one.
    rows_pooled = ops.reduce_mean(pooling.input_value(0), [2], keep_dims=True)
    pooling.output(0).replace(ops.avg_pool(rows_pooled, [1, 2], [0, 0], [0, 0], [1, 2], True).output(0))
    trunk = ov.Model([product.input_value(0)], model.get_parameters())
    trunk.reshape([1, 3, -1, -1])
    return trunk, Head(["", *characters, " "], weights, bias)
