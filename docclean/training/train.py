"""A training run from start to end: gather, resume, loop, save."""

import platform
from collections.abc import Callable
from dataclasses import replace

import torch

from docclean.batch.output import cannot_write
from docclean.cleaning.devices import choose_device
from docclean.errors import SetupError
from docclean.model.checkpoint import Checkpoint
from docclean.model.network import Network
from docclean.model.recogniser import Recogniser
from docclean.model.unblender import Unblender
from docclean.ocr.language_names import normalised
from docclean.ocr.tesseract import installed_languages, require_languages
from docclean.pipeline.cleaner import Cleaner
from docclean.pipeline.page_reader import PageReader
from docclean.pipeline.settings import ReadingSettings
from docclean.training.gather import Labeller, gather
from docclean.training.journal import Journal
from docclean.training.loop import Clock, Trainer
from docclean.training.paired import Critics
from docclean.training.settings import TrainingSettings
from docclean.training.systems import Stage, architecture_of, needs_critic, plan_stages
from docclean.training.traineddata import stock_recogniser

SET_UP_SHARE = 0.2


def train(settings: TrainingSettings, show: Callable[[float, str], None] = lambda progress, status: None) -> Checkpoint:
    """`show` is told the share done and a line of status."""
    clock, journal = Clock(settings.minutes * 60, settings.steps), Journal(settings)
    if settings.out.is_dir():
        raise SetupError(f"{settings.out} is a folder.", "Give --out the name of a file, such as model.safetensors.")
    try:
        journal.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(error) from error
    device = choose_device(settings.device)
    gpu = device.type == "cuda"
    torch.manual_seed(settings.seed)
    languages = normalised(settings.lang).split("+") if needs_critic(settings) else []
    critics = Critics(map(_stock, languages)).requires_grad_(False)
    checkpoint = _starting_point(settings, gpu)
    network = checkpoint.network
    if network.architecture.generator == "fast" and not network.architecture.lettering:
        # With only a discriminator to please, this head would paint patterns on bare paper. The erasing head cannot.
        for generator in network.generators:
            generator.get_submodule("page_head").requires_grad_(False)

    show(0, "reading pages")
    cleaner = Cleaner.load(settings.init or "default", settings.device)
    reader = PageReader(cleaner, ReadingSettings(lang=settings.lang, ocr_timeout=20))
    labeller = Labeller(reader, journal.folder / "labels") if critics else None
    material = gather(settings.noisy, settings.clean, labeller, SET_UP_SHARE * clock.seconds, settings.seed)
    stages = plan_stages(settings, network.architecture, material, critics, gpu)
    trainer = Trainer(network, stages, device, settings.seed, pretrained=bool(settings.init))
    journal.resume(trainer, clock)

    def after_step(stage: Stage, losses: dict[str, float]) -> None:
        journal.note(trainer, clock, stage, losses)
        show(clock.progress, f"{stage.name}, step {clock.step}, loss {sum(losses.values()):.3f}")

    trainer.run(clock, after_step)
    checkpoint.history.append(
        {
            "system": settings.system,
            "stages": [stage.name for stage in stages],
            "seed": settings.seed,
            "steps": clock.step,
            "seconds": round(clock.spent),
            "device": torch.cuda.get_device_name(device)
            if gpu
            else f"{platform.machine()} CPU, threads: {torch.get_num_threads()}",
            "noisy patches": sum(map(len, material.noisy.values())),
            "clean patches": len(material.clean),
            "real lines": sum(map(len, material.lines)),
        }
    )
    checkpoint.save(settings.out)
    journal.illustrate(trainer, stages[-1])
    journal.finish()
    return checkpoint


def _stock(language: str) -> Recogniser:
    require_languages(language)
    return stock_recogniser((installed_languages()[0] / f"{language}.traineddata").read_bytes())


def _starting_point(settings: TrainingSettings, gpu: bool) -> Checkpoint:
    wanted = architecture_of(settings, gpu)
    if not settings.init:
        return Checkpoint(Network(wanted))
    checkpoint = Checkpoint.load(settings.init)
    network, found = checkpoint.network, checkpoint.network.architecture
    wanted = replace(
        wanted, characters=found.characters, experts=found.experts, unblender=found.unblender, window=found.window
    )
    if replace(wanted, lettering=wanted.lettering or found.lettering) != found:
        raise SetupError(
            f"{settings.init} is another kind of network than this run trains.",
            "Give the --system and --objective that made it, or leave --init out.",
        )
    if settings.objective == "recogniser" and not network.recogniser:
        network.recogniser = _stock("eng")
        network.architecture = replace(found, characters="".join(network.recogniser.alphabet.spellings))
    if settings.objective == "unblender" and not network.unblender:
        network.unblender, network.architecture = Unblender(), replace(found, unblender=True)
    return checkpoint
