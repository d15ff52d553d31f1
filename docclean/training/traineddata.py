"""The recogniser's stock weights, read from Tesseract's eng.traineddata: 8-bit rows with a scale each."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from docclean.errors import SetupError
from docclean.model.recogniser import Recogniser

NETWORK_ENTRY, CHARACTERS_ENTRY = 17, 21


def stock_recogniser(traineddata: bytes) -> Recogniser:
    count, listing = _entry(traineddata, CHARACTERS_ENTRY).split(b"\n", 1)
    # The first three rows are the space and two markers that the network never gives.
    recogniser = Recogniser(" " + "".join(row.split()[0].decode() for row in listing.split(b"\n", int(count))[3:-1]))
    first, *gates, last = _matrices(io.BytesIO(_entry(traineddata, NETWORK_ENTRY)))
    recogniser.convolution.load_state_dict({"weight": first[:, :9].view(-1, 1, 3, 3).mT, "bias": first[:, 9]})
    recogniser.output.load_state_dict({"weight": last[:, :-1], "bias": last[:, -1]})
    for lstm, (cell, enter, forget, leave) in zip(recogniser.lstms, zip(*[iter(gates)] * 4)):
        stacked = torch.cat([enter, forget, cell, leave])
        inputs, recurrent, bias = stacked.split([stacked.shape[1] - len(cell) - 1, len(cell), 1], 1)
        lstm.load_state_dict(dict(zip(lstm.state_dict(), (inputs, recurrent, bias[:, 0], 0 * bias[:, 0]))))
    return recogniser


def _entry(traineddata: bytes, number: int) -> bytes:
    return traineddata[struct.unpack_from("<q", traineddata, 4 + 8 * number)[0] :]


def _matrices(stream: io.BytesIO) -> Iterator[Tensor]:
    """Each weight matrix of one layer and those inside it. The last column is the bias."""

    def take(layout: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, stream.read(struct.calcsize("<" + layout)))

    def matrix() -> Tensor:
        mode, rows, columns, _ = take("BIIb")
        if not mode & 1:
            raise SetupError("Training needs the 8-bit eng.traineddata.", "Install the one from tessdata_fast.")
        weights = np.frombuffer(stream.read(rows * columns), np.int8).reshape(rows, columns)
        return torch.tensor(weights * np.frombuffer(stream.read(8 * take("I")[0]))[:, None], dtype=torch.float32)

    kind = stream.read(take("bI")[1]).decode()
    has_learning_rates = take("bbiiii")[2] & 64
    stream.read(take("I")[0])
    if kind in ("Series", "XYTranspose", "RTLReversed"):
        for _ in range(take("I")[0]):
            yield from _matrices(stream)
        if has_learning_rates:
            stream.read(4 * take("I")[0])
    elif kind.endswith("LSTM"):
        take("i")
        yield from (matrix() for _ in range(4))
    elif kind in ("Tanh", "Softmax"):
        yield matrix()
    else:
        take("5i" if kind == "Input" else "2i")
