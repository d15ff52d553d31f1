"""The train flow."""

from prefect.artifacts import create_table_artifact

from docclean.training.settings import TrainingSettings
from flows.outcome import Outcome, flow
from flows.progress import progress_bar

USEFUL_STEPS = 100  # the learning rate has barely warmed up before then


@flow("train")
def train(settings: TrainingSettings) -> Outcome:
    """Train one system, or go on with a run that was cut short."""
    from docclean.training.train import train as run_training  # serving this flow should not load torch

    with progress_bar("%") as show:
        record = run_training(settings, lambda progress, status: show(round(100 * progress), 100, status)).history[-1]
    create_table_artifact([{name: str(value) for name, value in record.items()}], key="docclean-training")
    lines = [f"Trained {settings.system} for {record['steps']} steps in {record['seconds']} s."]
    if record["steps"] < USEFUL_STEPS:
        lines.append(f"That is too few to learn anything: it takes {USEFUL_STEPS} or more. Give it more --minutes.")
    return Outcome("\n".join([*lines, f"Checkpoint: {settings.out}", f"Curves and samples: {settings.out}.training"]))
