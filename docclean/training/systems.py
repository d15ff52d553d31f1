"""The table of systems, and the stages that each is trained in."""

from dataclasses import dataclass, field, replace
from typing import Literal

from docclean.errors import SetupError
from docclean.model.architecture import PATCH, SMALL_PATCH, Architecture
from docclean.training.material import UNLABELLED, Material
from docclean.training.objective import Objective
from docclean.training.optimisers import Pace
from docclean.training.paired import (
    Blends,
    ConditionalGAN,
    Critics,
    RealLines,
    SecondLook,
    SyntheticPairs,
    WatermarkedPairs,
)
from docclean.training.settings import SystemName, TrainingSettings
from docclean.training.unpaired import Cycle, Variant

StageName = Literal["paired", "both", "unpaired", "recogniser", "unblender", "squared error", "conditional"]
PAPER_PACE = Pace(adam=2e-4, betas=(0.5, 0.999), clip=float("inf"))
FAST_DISCRIMINATORS = replace(PAPER_PACE, adam=1e-3, muon=0.01)
STAGE_2_WEIGHT = 0.03


@dataclass(frozen=True)
class System:
    architecture: Architecture
    stage: StageName = "unpaired"
    variant: Variant = field(default_factory=Variant)


SYSTEMS: dict[SystemName, System] = {
    "moe": System(Architecture(gated=True, classifier=True)),
    "moe-resnet": System(Architecture("resnet", gated=True, classifier=True)),
    "moe-no-classifier": System(Architecture(gated=True)),
    "moe-autoencoder": System(Architecture(gated=True), variant=Variant(autoencoder=True)),
    "cyclegan": System(Architecture()),
    "cyclegan-sequential": System(Architecture(), variant=Variant(sequential=True)),
    "cyclegan-per-noise": System(Architecture(classifier=True, routed=True)),
    "rednet": System(Architecture("rednet"), "squared error"),
    "degan": System(Architecture("degan"), "conditional"),
}


@dataclass(frozen=True)
class Stage:
    name: StageName
    share: float
    """Of the run."""
    objectives: list[Objective]
    pace: Pace


def shares_of(settings: TrainingSettings) -> dict[StageName, float]:
    """The stages of a run, in order, and the share of it that each takes."""
    shares: dict[StageName, float]
    if settings.system != "moe" or settings.generator == "resnet":
        if settings.objective not in ("auto", SYSTEMS[settings.system].stage):
            raise SetupError(f"--objective {settings.objective} is for moe on the fast generator.", "Leave it out.")
        shares = {SYSTEMS[settings.system].stage: 1}
    elif settings.objective != "auto":
        shares = {settings.objective: 1}
    elif not settings.noisy:
        shares = {"paired": 1}
    else:
        shares = {"both": 1} if settings.init else {"paired": 0.7, "both": 0.3}
    if shares.keys() & {"both", "unpaired"} and not settings.noisy:
        raise SetupError("The unpaired objective learns from real scans.", "Give a folder of them with --noisy.")
    if shares.keys() & {"recogniser", "unblender"} and not settings.init:
        raise SetupError(f"The {settings.objective} is added to a trained cleaner.", "Give one with --init.")
    return shares


def needs_critic(settings: TrainingSettings) -> bool:
    """Whether the run trains or reads the lettering plane, for which it needs Tesseract's weights."""
    return bool(shares_of(settings).keys() & {"paired", "both", "recogniser"})


def _unpaired_side(gpu: bool) -> int:
    return PATCH if gpu else SMALL_PATCH


def architecture_of(settings: TrainingSettings, gpu: bool) -> Architecture:
    system = SYSTEMS[settings.system]
    if settings.generator and system.stage != "unpaired":
        raise SetupError(f"{settings.system} has a generator of its own.", "Leave --generator out.")
    generator = settings.generator or system.architecture.generator
    architecture = replace(system.architecture, generator=generator, lettering=needs_critic(settings))
    return replace(architecture, window=_unpaired_side(gpu)) if architecture.needs_window else architecture


def plan_stages(
    settings: TrainingSettings, architecture: Architecture, material: Material, critics: Critics, gpu: bool
) -> list[Stage]:
    if architecture.routed and set(material.noisy) <= {UNLABELLED}:
        raise SetupError(
            f"{settings.system} needs to know each page's kind of damage.",
            "Sort the scans into folders named salt_pepper, blur, fade and watermark.",
        )
    times = 5 if gpu else 1
    fast = Pace(adam=3e-4, muon=0.003 if gpu else 0.0015) if settings.init else Pace(adam=5e-4, muon=0.008)
    gentle = Pace(adam=5e-5, muon=0.0002) if settings.init else Pace(adam=1e-4, muon=0.002)

    def with_answers(pairs: int) -> list[Objective]:
        real = [RealLines(material, 4 * times, critics)] if material.lines else []
        return [SyntheticPairs(material, pairs * times, critics), *real]

    def stage(name: StageName) -> tuple[list[Objective], Pace]:
        variant = SYSTEMS[settings.system].variant
        match name:
            case "paired":
                return with_answers(6), fast
            case "both":
                cycle = Cycle(material, 3 * times, 128, architecture, Variant(weight=STAGE_2_WEIGHT))
                return [*with_answers(5), cycle], replace(gentle, of_discriminators=FAST_DISCRIMINATORS)
            case "recogniser":
                real: list[Objective] = [SecondLook(material, 4 * times, real=True)] if material.lines else []
                return [SecondLook(material, 4 * times, real=False), *real], Pace(adam=7e-4, muon=0.002)
            case "unblender":
                return [Blends(material, 6 * times)], Pace(adam=5e-4, muon=0.003)
            case "unpaired" if architecture.generator == "fast":
                pace = replace(PAPER_PACE, adam=5e-4, muon=0.002, of_discriminators=FAST_DISCRIMINATORS)
                side = architecture.window or _unpaired_side(gpu)
                return [Cycle(material, 32 if gpu else 4, side, architecture, variant)], pace
            case "unpaired":
                return [Cycle(material, 32 if gpu else 1, PATCH, architecture, variant)], PAPER_PACE
            case "squared error":
                return [WatermarkedPairs(material, 4 * times, 128)], Pace(adam=1e-3)
            case "conditional":
                return [ConditionalGAN(material, 4 * times, 128)], replace(PAPER_PACE, adam=1e-3)

    return [Stage(name, share, *stage(name)) for name, share in shares_of(settings).items()]
