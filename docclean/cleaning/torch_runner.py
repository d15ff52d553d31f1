"""Running any network in torch, on any device."""

import copy
from collections.abc import Callable

import numpy as np
import torch

from docclean.cleaning.devices import choose_device, fastest_precision
from docclean.cleaning.runner import Part, Results
from docclean.model import parts
from docclean.model.network import Network


class TorchRunner:
    def __init__(self, network: Network, device: str = "auto", precision: torch.dtype | None = None) -> None:
        """Without a `precision`, the fastest that the device has. `network` is left as it is."""
        self.device, self.network = choose_device(device), copy.deepcopy(network).eval()
        self.architecture, self.on_gpu = network.architecture, self.device.type == "cuda"
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for module in filter(None, (self.network.embedder, self.network.generators, self.network.unblender)):
            module.to(precision or fastest_precision(self.device))

    def start(self, part: Part, *inputs: np.ndarray, **options: int) -> Callable[[], Results]:
        with torch.inference_mode():
            made = getattr(parts, part)(self.network, *map(self._sent, inputs), **options)
            results = {name: tensor.contiguous().to("cpu", non_blocking=True) for name, tensor in made.items()}
        done = torch.cuda.current_stream(self.device).record_event() if self.on_gpu else None

        def wait() -> Results:
            if done:
                done.synchronize()
            return {name: tensor.numpy() for name, tensor in results.items()}

        return wait

    def _sent(self, array: np.ndarray) -> torch.Tensor:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory().to(self.device, non_blocking=True) if self.on_gpu else tensor
