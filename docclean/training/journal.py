"""What a run leaves beside its checkpoint: loss curves, sample pictures, and the state to resume from."""

import json
import time
from random import Random

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from safetensors import safe_open
from safetensors.torch import load_file, save

from docclean.cleaning.torch_runner import TorchRunner
from docclean.files import atomic
from docclean.imaging.pixels import to_rgb
from docclean.pipeline.cleaner import Cleaner
from docclean.training.loop import Clock, Trainer
from docclean.training.settings import TrainingSettings
from docclean.training.systems import Stage

STATE_VERSION = 3
CURVE_POINTS = 100
SAVE_EVERY_SECONDS = 3, 120  # a tenth of the run, within these bounds


class Journal:
    def __init__(self, settings: TrainingSettings) -> None:
        self.folder = settings.out.with_name(settings.out.name + ".training")
        self.state_file = self.folder / "state.safetensors"
        self.identity = f"{STATE_VERSION} {settings.model_dump_json(exclude={'device'})}"
        self.interval = min(max(settings.minutes * 60 / 10, SAVE_EVERY_SECONDS[0]), SAVE_EVERY_SECONDS[1])
        self.last_saved = time.monotonic()
        self.rows: list[dict[str, float]] = []

    def resume(self, trainer: Trainer, clock: Clock) -> None:
        """Go on from an unfinished run with the same settings, if there is one. Set-up is not charged twice."""
        if not self.state_file.exists():
            return
        with safe_open(self.state_file, "pt") as file:
            about = file.metadata()
        if about["settings"] == self.identity:
            trainer.restore(load_file(self.state_file))
            clock.step, clock.progress, spent = json.loads(about["clock"])
            clock.started = time.monotonic() - spent
            self.rows = json.loads(about["losses"])

    def note(self, trainer: Trainer, clock: Clock, stage: Stage, losses: dict[str, float]) -> None:
        self.rows.append({"step": clock.step, **{name: round(loss, 5) for name, loss in losses.items()}})
        if time.monotonic() - self.last_saved > self.interval and clock.progress < 1:
            self.rows = self._curves().to_dict("records") if len(self.rows) > 100_000 else self.rows  # type: ignore[assignment]
            where = json.dumps([clock.step, clock.progress, clock.spent])
            with atomic(self.state_file) as partial:
                about = {"settings": self.identity, "clock": where, "losses": json.dumps(self.rows)}
                partial.write_bytes(save(trainer.state(), about))
            self.illustrate(trainer, stage)
            self.last_saved = time.monotonic()

    def illustrate(self, trainer: Trainer, stage: Stage) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        curves = self._curves()
        curves.to_csv(self.folder / "losses.csv", index=False, float_format="%.5g")
        figure = Figure(figsize=(8, 5))
        axes = figure.subplots()
        for name in curves.columns[1:]:
            axes.semilogy(curves["step"], curves[name].clip(lower=1e-6), label=name)
        axes.set(xlabel="step", ylabel="weighted loss")
        axes.legend()
        figure.savefig(self.folder / "losses.png")
        _samples(trainer, stage).save(self.folder / "samples.png")

    def _curves(self) -> pd.DataFrame:
        losses = pd.DataFrame(self.rows)
        return losses.groupby(losses["step"] // (losses["step"].max() // CURVE_POINTS + 1)).mean()

    def finish(self) -> None:
        self.state_file.unlink(missing_ok=True)


def _samples(trainer: Trainer, stage: Stage) -> Image.Image:
    """A row for each patch: noisy, restored, and as Tesseract is shown it."""
    noisy = list(stage.objectives[0].draw(Random(0), 0).noisy[:8].permute(0, 2, 3, 1).contiguous().numpy())
    cleaner = Cleaner(TorchRunner(trainer.network, str(trainer.device)))
    cleaned = map(cleaner.clean_patch, noisy)
    rows = [np.hstack([each.upright, cleaner.finished(each), to_rgb(each.restoration.lettering)]) for each in cleaned]
    return Image.fromarray(np.vstack(rows))
