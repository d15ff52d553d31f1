"""A checkpoint is one safetensors file. Its metadata holds the format version, the architecture and its training."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from docclean.errors import SetupError
from docclean.files import atomic
from docclean.model.catalogue import locate
from docclean.model.network import Architecture, Network

FORMAT_VERSION = 3


@dataclass
class Checkpoint:
    network: Network
    history: list[dict[str, Any]] = field(default_factory=list)
    """One record for each training run that the weights have been through, oldest first."""

    @classmethod
    def load(cls, model: str | Path) -> Checkpoint:
        path = locate(model)
        try:
            with safe_open(path, "pt") as file:
                about = json.loads((file.metadata() or {})["docclean"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if about["format"] > FORMAT_VERSION:
                raise SetupError(f"{path} was written by a newer docclean.", "Upgrade docclean.")
            experts = tuple(about["architecture"].pop("experts"))
            network = Network(Architecture(**about["architecture"], experts=experts))
            network.load_state_dict(tensors)
        except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise SetupError(
                f"{path} is not a whole docclean checkpoint ({error}).", "Use a file that `docclean train` wrote."
            ) from error
        return cls(network.eval(), about["history"])

    def save(self, path: Path) -> None:
        about = {"format": FORMAT_VERSION, "architecture": asdict(self.network.architecture), "history": self.history}
        tensors = {
            # Kernels are nearly all of the size and lose nothing that matters at half precision.
            name: tensor.to("cpu", torch.float16 if tensor.ndim == 4 else tensor.dtype).contiguous()
            for name, tensor in self.network.state_dict().items()
        }
        with atomic(path) as partial:
            partial.write_bytes(save(tensors, {"docclean": json.dumps(about)}))
