import json
from dataclasses import replace
from random import Random
from typing import get_args

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from docclean import Cleaner
from docclean.batch.find import Source
from docclean.damage_kinds import KINDS
from docclean.errors import SetupError
from docclean.model.architecture import window_around
from docclean.model.checkpoint import Checkpoint
from docclean.model.recogniser import cut_strips
from docclean.ocr.tesseract import installed_languages
from docclean.pipeline.page_reader import PageReader
from docclean.pipeline.settings import ReadingSettings
from docclean.text import Word
from docclean.training import labelling
from docclean.training import train as training
from docclean.training.damage import Damage
from docclean.training.gather import Labeller
from docclean.training.settings import SystemName, TrainingSettings
from docclean.training.train import train
from docclean.training.traineddata import stock_recogniser
from docclean.training.typeset import typeset
from evaluation.paper.datasets import build_noisy
from tests.helpers import TEXT, page, scan_pdf


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    (root / "clean").mkdir()
    scan_pdf(*[page()] * 4).save(root / "clean/pages.pdf")
    assert build_noisy(root / "clean", root / "noisy", None) == 4
    assert sorted(folder.name for folder in (root / "noisy").iterdir()) == sorted(KINDS)
    return {"noisy": [root / "noisy"], "clean": [root / "clean"], "device": "cpu"}


def weights(network):
    return torch.cat([parameter.detach().flatten() for parameter in network.generators.parameters()])


@pytest.mark.parametrize("system", get_args(SystemName))
def test_each_system_trains_and_its_checkpoint_cleans(system, folders, tmp_path, monkeypatch):
    out, steps = tmp_path / "model.safetensors", 1 if system == "moe-resnet" else 4
    monkeypatch.setattr("docclean.training.systems.PATCH", 96)  # a full one takes the ResNet half a minute
    started, trainer = [], training.Trainer
    monkeypatch.setattr(training, "Trainer", lambda net, *a, **k: started.append(weights(net)) or trainer(net, *a, **k))
    trained = training.train(TrainingSettings(system=system, steps=steps, out=out, **folders))
    assert (weights(trained.network) != started[0]).float().mean() > 0.1
    assert Checkpoint.load(out).history[-1]["steps"] == steps
    assert Cleaner.load(out)([page(size=(250, 120))])[0].size == (250, 120)
    assert {"losses.csv", "losses.png", "samples.png"} <= {path.name for path in tmp_path.glob("*.training/*")}


def test_a_generator_that_only_discriminators_have_trained_cannot_paint_on_bare_paper(folders, tmp_path):
    first = TrainingSettings(objective="unpaired", steps=2, out=tmp_path / "model", **folders)
    train(first)
    network = train(first.model_copy(update={"init": str(first.out)})).network
    image = torch.ones(1, 3, 64, 64).index_fill(3, torch.arange(32), 0.5)
    made = network(image, network.embed(image)).page
    assert (made[..., 32:] == 1).all() and (made[..., :32] != 0.5).any()


def test_a_page_is_embedded_as_the_training_patches_were_even_from_a_format_3_file(folders, tmp_path):
    train(TrainingSettings(objective="unpaired", steps=2, out=tmp_path / "new", **folders))
    with safe_open(tmp_path / "new", "pt") as file:
        about = json.loads(file.metadata()["docclean"]) | {"format": 3}
    assert about["architecture"].pop("window") == 96
    save_file(load_file(tmp_path / "new"), tmp_path / "old", {"docclean": json.dumps(about)})
    pages = torch.rand(2, 3, 224, 320)
    for name in ("new", "old"):
        embed = Checkpoint.load(tmp_path / name).network.embed
        assert embed(pages).shape == (2, 64, 7, 10)
        assert torch.allclose(embed(pages)[..., 3:6, 6:9], embed(pages[..., 96:192, 192:288]), atol=1e-6)


def test_a_run_that_is_cut_short_resumes_to_the_same_weights(folders, tmp_path, monkeypatch):
    monkeypatch.setattr("docclean.training.journal.SAVE_EVERY_SECONDS", (0, 0))
    settings = TrainingSettings(objective="unpaired", steps=4, out=tmp_path / "model", **folders)
    unbroken, statuses = train(settings), []

    def interrupt(progress, status):
        if progress == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(settings, interrupt)
    resumed = train(settings, lambda progress, status: statuses.append(progress))
    assert statuses == [0, 0.75, 1]
    assert torch.equal(weights(resumed.network), weights(unbroken.network))


def test_adapting_reaches_the_lettering_and_leaves_the_recogniser(folders, tmp_path):
    before = Checkpoint.load("default")
    after = train(TrainingSettings(init="default", noisy=folders["noisy"], steps=2, out=tmp_path / "model"))
    assert after.history[:-1] == before.history and after.history[-1]["real lines"] > 0
    heads = [each.network.generators[0].lettering_head.weight for each in (before, after)]
    assert not torch.equal(heads[0], heads[1].cpu())
    assert torch.equal(before.network.recogniser.output.weight, after.network.recogniser.output.weight.cpu())


def test_the_recogniser_stage_leaves_the_cleaner_and_a_spent_budget_ends_the_run(tmp_path):
    before = Checkpoint.load("default").network
    after = train(
        TrainingSettings(init="default", objective="recogniser", minutes=1e-4, out=tmp_path / "m", device="cpu")
    )
    assert after.history[-1]["steps"] == 1
    assert torch.equal(before.generators[0].stem.weight, after.network.generators[0].stem.weight)
    assert not torch.equal(before.recogniser.output.weight, after.network.recogniser.output.weight)


def test_the_unblender_stage_adds_one_and_leaves_the_rest(tmp_path):
    old = Checkpoint.load("default").network
    old.unblender, old.architecture = None, replace(old.architecture, unblender=False)
    Checkpoint(old).save(tmp_path / "old")
    assert not Cleaner.load(tmp_path / "old").restore([np.asarray(page())])[0].spared
    settings = TrainingSettings(init=str(tmp_path / "old"), objective="unblender", steps=2, out=tmp_path / "new")
    new = train(settings).network.cpu()
    assert all(torch.equal(new.state_dict()[name], tensor) for name, tensor in old.state_dict().items())
    assert Checkpoint.load(settings.out).network.unblender.head.weight.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"system": "cyclegan"}, "--noisy"),
        ({"system": "rednet", "init": "default"}, "another kind of network"),
        ({"system": "rednet", "objective": "paired"}, "is for moe"),
    ],
)
def test_a_run_that_cannot_work_is_refused(options, message, tmp_path):
    with pytest.raises(SetupError, match=message):
        train(TrainingSettings(out=tmp_path / "model", **options))


@pytest.mark.parametrize("language", ["eng", "fra", "jpn"])
def test_the_critic_reads_as_tesseract_does(language):
    critic = stock_recogniser((installed_languages()[0] / f"{language}.traineddata").read_bytes())
    plane, truth = torch.tensor(np.asarray(page()))[None, None] / 255, TEXT.split("\n")[0]
    # The short strip is padded to the long one's width, which must not matter.
    strips = cut_strips(plane, [(0, window_around(box)) for box in ((40, 48, 630, 86), (40, 48, 105, 78))])
    assert critic.ctc_loss(critic(strips), strips.frames, [truth, "The"]).max() < 2
    assert critic.ctc_loss(critic(strips), strips.frames, [truth.replace("415", "476"), "Tho"]).min() > 4


def test_french_scans_teach_their_own_accents(cleaner, tmp_path):
    scan = np.asarray(page("Il arriva après la fête\net le maître était déjà là"))
    labeller = Labeller(PageReader(cleaner, ReadingSettings(lang="fr")), tmp_path)
    lines = labeller.lines(Source(tmp_path / "a.png", "a.png", ""), scan, 1)
    assert {"après", "maître", "déjà"} <= {word for line in lines for word in line.phrase.text.split()}


def test_a_transcription_in_capitals_corrects_words_and_keeps_their_case():
    seen = ["Tota1", "RMO.50", "xx", "cash"]
    reading = [[Word(text, (100 * place, 0, 100 * place + 80, 30)) for place, text in enumerate(seen)]]
    [labels] = labelling.transcribed(reading, [Word("TOTAL RM0.50 TENDERED CASH", (0, -5, 400, 35))])
    assert [label and label.text for label in labels] == ["Total", "RM0.50", None, "cash"]


def test_a_doubtful_word_of_our_own_reading_is_not_learned():
    def line(*words):
        return [Word(text, (100 * n, 0, 100 * n + 80, 30), confidence) for n, (text, confidence) in enumerate(words)]

    delivered = labelling.sure_part(line(("Total", 95), ("due", 90), ("9.50", 40), ("cash", 99)))
    [labels] = labelling.transcribed([line(("Tota1", 50), ("due", 90), ("9.50", 40), ("cash", 99))], [delivered])
    lines = labelling.cut_lines(np.zeros((100, 400), np.uint8), labels)
    assert [line.phrase.text for line in lines] == ["Total due", "cash"]


@pytest.mark.parametrize("seed", range(12))
def test_synthetic_pages_follow_their_seed(seed):
    def made():
        patch = typeset(random := Random(seed), 160, 384)
        return Damage(patch.page, random).scan(patch.plain, patch.lettering).pixels

    assert made().shape == (160, 384, 3) and np.array_equal(made(), made())


def test_every_phrase_and_scrap_lies_within_its_patch():
    for seed in range(150):
        patch = typeset(Random(seed), 160, 384)
        for left, top, right, bottom in (word.box for word in (*patch.scraps, *patch.phrases)):
            assert 0 <= left <= right <= 384.01 and 0 <= top <= bottom <= 160
