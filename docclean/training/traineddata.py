"""Tesseract's own recogniser for any language, read from its data file."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from docclean.errors import SetupError
from docclean.model.recogniser import Alphabet, Recogniser

NETWORK_ENTRY, CHARACTERS_ENTRY, CODES_ENTRY = 17, 21, 22
BLANK_ROW = 2  # of the characters; row 0 is the space
IN_INT8, IN_DOUBLES = 1, 128  # bits of a matrix's mode


class _Stream(io.BytesIO):
    def take(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout)))


def stock_recogniser(traineddata: bytes) -> Recogniser:
    heights: list[int] = []
    first, *gates, last = _matrices(_entry(traineddata, NETWORK_ENTRY), heights)
    recogniser = Recogniser(_alphabet(traineddata, len(last)), [len(gate) for gate in gates[::4]], heights[0])
    recogniser.convolution.load_state_dict({"weight": first[:, :9].view(-1, 1, 3, 3).mT, "bias": first[:, 9]})
    recogniser.output.load_state_dict({"weight": last[:, :-1], "bias": last[:, -1]})
    for lstm, (cell, enter, forget, leave) in zip(recogniser.lstms, zip(*[iter(gates)] * 4)):
        stacked = torch.cat([enter, forget, cell, leave])
        inputs, recurrent, bias = stacked.split([stacked.shape[1] - len(cell) - 1, len(cell), 1], 1)
        lstm.load_state_dict(dict(zip(lstm.state_dict(), (inputs, recurrent, bias[:, 0], 0 * bias[:, 0]))))
    return recogniser


def _entry(traineddata: bytes, number: int) -> _Stream:
    count, start = (struct.unpack_from(*field) for field in (("<i", traineddata), ("<q", traineddata, 4 + 8 * number)))
    if number >= count[0] or start[0] < 0:
        raise SetupError("A Tesseract data file holds no LSTM.", "Install one from tessdata_fast or tessdata_best.")
    return _Stream(traineddata[start[0] :])


def _alphabet(traineddata: bytes, outputs: int) -> Alphabet:
    """A character of a large script is spelled with several outputs."""
    listing, recoder = _entry(traineddata, CHARACTERS_ENTRY), _entry(traineddata, CODES_ENTRY)
    characters = [listing.readline().split()[0].decode() for _ in range(int(listing.readline()))]
    codes = [recoder.take(f"{recoder.take('bi')[1]}i") for _ in range(recoder.take("I")[0])]
    spellings = dict(zip(characters[BLANK_ROW + 1 :], codes[BLANK_ROW + 1 :]))
    return Alphabet({" ": codes[0]} | spellings, codes[BLANK_ROW][0], outputs)


def _matrices(stream: _Stream, heights: list[int]) -> Iterator[Tensor]:
    """Each weight matrix of one layer and those inside it. The input layer adds its height to `heights`."""
    kind = stream.read(stream.take("bI")[1]).decode()
    has_learning_rates = stream.take("bbiiii")[2] & 64
    stream.read(stream.take("I")[0])
    if kind in ("Series", "XYTranspose", "RTLReversed"):
        for _ in range(stream.take("I")[0]):
            yield from _matrices(stream, heights)
        if has_learning_rates:
            stream.read(4 * stream.take("I")[0])
    elif kind.endswith("LSTM"):
        stream.take("i")
        yield from (_matrix(stream) for _ in range(4))
    elif kind in ("Tanh", "Softmax"):
        yield _matrix(stream)
    elif kind == "Input":
        heights.append(stream.take("5i")[1])
    else:
        stream.take("2i")


def _matrix(stream: _Stream) -> Tensor:
    """The last column is the bias. tessdata_fast has 8-bit rows with a scale each, and tessdata_best floats."""
    mode, rows, columns = stream.take("BII")
    kind = np.dtype(np.int8 if mode & IN_INT8 else np.float64 if mode & IN_DOUBLES else np.float32)
    weights = np.frombuffer(stream.read(kind.itemsize * (1 + rows * columns)), kind)[1:].reshape(rows, columns)
    scales = np.frombuffer(stream.read(8 * stream.take("I")[0]))[:, None] if mode & IN_INT8 else 1
    return torch.tensor(weights * scales, dtype=torch.float32)
