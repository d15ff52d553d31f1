"""The one training loop. It needs neither Prefect, PyMuPDF nor Tesseract."""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from random import Random

import cv2
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from docclean.cleaning.devices import autocast
from docclean.model.network import Network
from docclean.training.material import Batch
from docclean.training.objective import Losses, Sampler
from docclean.training.optimisers import Optimiser
from docclean.training.systems import PAPER_PACE, Stage


@dataclass
class Clock:
    """How far a run has come: by steps if their number is fixed, and otherwise by the time left after set-up."""

    seconds: float
    steps: int | None = None
    step: int = 0
    progress: float = 0
    started: float = field(default_factory=time.monotonic)

    @property
    def spent(self) -> float:
        return time.monotonic() - self.started

    def tick(self, step_seconds: float) -> None:
        self.step += 1
        left = self.seconds - self.spent
        if left < step_seconds:
            self.progress = 1
        elif self.steps:
            self.progress = self.step / self.steps
        else:
            self.progress += (1 - self.progress) * step_seconds / (left + step_seconds)


class _Batches(Dataset):
    def __init__(self, samplers: list[Sampler], seed: int) -> None:
        self.samplers, self.seed = samplers, seed

    def __getitem__(self, moment: tuple[int, float]) -> list[Batch]:
        step, progress = moment
        return [draw(Random(f"{self.seed} {step} {n}"), progress) for n, draw in enumerate(self.samplers)]


def _use_one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


class Trainer:
    def __init__(
        self, network: Network, stages: list[Stage], device: torch.device, seed: int, pretrained: bool
    ) -> None:
        self.network, self.stages, self.device, self.seed, self.pretrained = network, stages, device, seed, pretrained
        self.modules = nn.ModuleList([network, *(objective for stage in stages for objective in stage.objectives)])
        self.modules.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimisers = [self._optimisers_for(stage) for stage in stages]

    def _optimisers_for(self, stage: Stage) -> list[Optimiser]:
        """The first trains the generators or the recogniser; the second, if there is one, the discriminators."""
        named = nn.ModuleList([self.network, *stage.objectives]).named_parameters()
        learners = [(name, parameter) for name, parameter in named if parameter.requires_grad]
        discriminators = [pair for pair in learners if ".discriminators." in pair[0]]
        main = Optimiser((pair for pair in learners if ".discriminators." not in pair[0]), stage.pace)
        if not discriminators:
            return [main]
        return [main, Optimiser(discriminators, stage.pace.of_discriminators or PAPER_PACE)]

    def run(self, clock: Clock, after_step: Callable[[Stage, dict[str, float]], None]) -> None:
        self.modules.train()
        if self.pretrained and self.network.embedder:
            self.network.embedder.eval()  # a few small patches would give worse statistics than it has
        start = 0.0
        for stage, optimisers in zip(self.stages, self.optimisers):
            end, before = 1 if stage is self.stages[-1] else start + stage.share, time.monotonic()
            batches = self._batches(stage, clock)
            while clock.progress < end:
                losses = self._step(
                    stage, optimisers, next(batches), clock.step, (clock.progress - start) / stage.share
                )
                clock.tick(time.monotonic() - before)
                before = time.monotonic()
                after_step(stage, {name: loss.item() for name, loss in losses.items()})
            start = end
        self.modules.eval()

    def _batches(self, stage: Stage, clock: Clock) -> Iterator[list[Batch]]:
        moments = ((step, clock.progress) for step in itertools.count(clock.step))
        helpers = len(os.sched_getaffinity(0)) - 1 if self.device.type == "cuda" else 0
        batches = _Batches([objective.draw for objective in stage.objectives], self.seed)
        options = {"num_workers": helpers, "worker_init_fn": _use_one_thread}
        return iter(DataLoader(batches, None, sampler=moments, collate_fn=list, **options))  # type: ignore[arg-type]

    def _step(
        self, stage: Stage, optimisers: list[Optimiser], batches: list[Batch], step: int, progress: float
    ) -> Losses:
        torch.manual_seed(self.seed * 1_000_003 + step)
        losses: Losses = {}
        with autocast(self.device):
            for objective, batch in zip(stage.objectives, batches):
                objective.progress = progress
                losses |= objective(self.network, on_device(batch, self.device))
        optimisers[0].step(torch.stack(list(losses.values())).sum(), progress)
        for optimiser in optimisers[1:]:
            with autocast(self.device):
                verdicts = {
                    name: loss
                    for objective in stage.objectives
                    for name, loss in objective.discriminator_losses().items()
                }
            optimiser.step(torch.stack(list(verdicts.values())).sum(), progress)
            losses |= verdicts
        return losses

    def _parts(self) -> Iterator[torch.optim.Optimizer]:
        return (part for optimisers in self.optimisers for optimiser in optimisers for part in optimiser.parts)

    def state(self) -> dict[str, Tensor]:
        """Every weight and every optimiser's memory, flat, as safetensors wants them."""
        state = {f"module/{name}": tensor for name, tensor in self.modules.state_dict().items()}
        for number, part in enumerate(self._parts()):
            for index, memory in part.state_dict()["state"].items():
                state |= {f"{number}/{index}/{name}": tensor for name, tensor in memory.items()}
        return {name: tensor.cpu().clone(memory_format=torch.contiguous_format) for name, tensor in state.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.modules.load_state_dict({name[7:]: tensor for name, tensor in state.items() if name.startswith("module/")})
        for number, part in enumerate(self._parts()):
            memories: dict[int, dict[str, Tensor]] = {}
            for key, tensor in state.items():
                if key.startswith(f"{number}/"):
                    _, index, name = key.split("/")
                    # The fused Adam needs its memory laid out as the weights are.
                    layout = torch.channels_last if tensor.ndim == 4 else torch.contiguous_format
                    memories.setdefault(int(index), {})[name] = tensor.contiguous(memory_format=layout)
            part.load_state_dict({"state": memories, "param_groups": part.state_dict()["param_groups"]})


def on_device(batch: Batch, device: torch.device) -> Batch:
    """Bytes are sent, and become floats in [0, 1] there."""
    sent = (part.to(device) if isinstance(part, Tensor) else part for part in batch)
    return Batch._make(part / 255 if isinstance(part, Tensor) and part.dtype == torch.uint8 else part for part in sent)
