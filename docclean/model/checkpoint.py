"""A checkpoint is one safetensors file. Its metadata holds the format version, the architecture and its training."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save

from docclean.files import atomic
from docclean.model.architecture import FORMAT_VERSION, describe, opening
from docclean.model.catalogue import locate
from docclean.model.network import Network


@dataclass
class Checkpoint:
    network: Network
    history: list[dict[str, Any]] = field(default_factory=list)
    """One record for each training run that the weights have been through, oldest first."""

    @classmethod
    def load(cls, model: str | Path) -> Checkpoint:
        architecture, history = describe(path := locate(model))
        with opening(path):
            network = Network(architecture)
            network.load_state_dict(load_file(path))
        return cls(network.eval(), history)

    def save(self, path: Path) -> None:
        about = {"format": FORMAT_VERSION, "architecture": asdict(self.network.architecture), "history": self.history}
        tensors = {
            # Kernels are nearly all of the size and lose nothing that matters at half precision.
            name: tensor.to("cpu", torch.float16 if tensor.ndim == 4 else tensor.dtype).contiguous()
            for name, tensor in self.network.state_dict().items()
        }
        with atomic(path) as partial:
            partial.write_bytes(save(tensors, {"docclean": json.dumps(about)}))
