"""The shipped model, and the way it is run."""

import json
from random import Random

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from safetensors.torch import save_file

from docclean import Cleaner
from docclean.cleaning.devices import choose_device, fastest_precision
from docclean.cleaning.graph_runner import GraphRunner
from docclean.cleaning.torch_runner import TorchRunner
from docclean.damage_kinds import KINDS
from docclean.errors import SetupError
from docclean.imaging.pixels import to_grey, to_rgb
from docclean.model import int8
from docclean.model.architecture import window_around
from docclean.model.catalogue import locate
from docclean.model.checkpoint import Checkpoint
from docclean.model.planes import shuffled
from docclean.model.recogniser import cut_strips
from docclean.ocr.rapid_models import model_files
from docclean.ocr.second_look import line_for_recogniser
from docclean.ocr.tesseract import Tesseract
from docclean.text import text_of
from docclean.training import supplies
from evaluation.metrics import count_against, psnr
from evaluation.paper.damage import damaged
from tests.helpers import TEXT, page

GREY = np.asarray(page())
LONG = np.asarray(page("\n".join([TEXT] * 4), (1024, 896)))
SPECKLED = damaged(LONG, "salt_pepper", 2, Random(0))


def test_pillow_images_come_back_at_their_own_size(cleaner):
    pages = [page(), page(em=18, size=(333, 141)).convert("P"), supplies.photographs()[0], Image.new("1", (1, 1))]
    results = cleaner(pages)
    assert [image.size for image in results] == [image.size for image in pages]
    assert [image.mode for image in results] == ["L", "L", "RGB", "L"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_damage_is_named_and_undone(cleaner, kind):
    original = np.asarray(page("\n".join([TEXT] * 2), (2048, 512)))
    noisy = damaged(original, kind, 3, Random(1))
    [result] = cleaner.restore([noisy])
    assert max(result.damage, key=result.damage.get) == kind
    assert psnr(original, result.page) > psnr(original, noisy) + 1
    counts = count_against(f"{TEXT} {TEXT}", text_of(Tesseract().read(result.lettering, dpi=300)))
    assert counts.right >= 0.85 * counts.wanted


@pytest.mark.parametrize("colour", [(200, 200, 200), (110, 110, 255)])
def test_a_level_watermark_on_bare_paper_goes_and_a_heading_stays(cleaner, colour):
    image = page(size=(1000, 800)).convert("RGB")
    ImageDraw.Draw(image).text((60, 290), "Annual Report", (20, 40, 130), face("arimo-700-normal", 110))
    original = np.asarray(image)
    ImageDraw.Draw(image).text((60, 540), "UTKAST", colour, face("arimo-700-normal", 170))
    [result] = cleaner.restore([np.asarray(image)])
    assert result.page[540:].mean() > 253 and psnr(original[:480], result.page[:480]) > 30


def test_a_clean_page_is_left_alone(cleaner):
    assert psnr(GREY, np.asarray(cleaner([page()])[0])) > 40


def drawn(*arguments, **options):
    image = page(size=(800, 512)).convert("RGB")
    ImageDraw.Draw(image).text((60, 300), *arguments, **options)
    return image


def face(name, size):
    return supplies.font(supplies.FOLDER / "fonts" / f"{name}.woff", size)


def stamped():
    image = drawn("PAID", (200, 20, 30), face("arimo-700-normal", 110))
    ImageDraw.Draw(image).rectangle((40, 290, 340, 430), outline=(200, 20, 30), width=7)
    return image


def with_photograph():
    image = drawn("")
    image.paste(supplies.photographs()[3].crop((100, 100, 500, 300)), (60, 300))
    return image


CONTENT = {
    "stamp": stamped,
    "photograph": with_photograph,
    "signature": lambda: drawn("Miriam Okafor", (20, 30, 120), face("mrs-saint-delafield-400-normal", 110)),
    "leaders": lambda: drawn("Rent . . . . . . . . . . 4.5", "black", face("tinos-400-normal", 40)),
    "small print": lambda: drawn("Interest of 0.25 is due.", "black", face("arimo-400-normal", 22)),
    "japanese": lambda: drawn(
        "".join(supplies.ideographs(supplies.JAPANESE[0])[:14]), "black", font=supplies.font(supplies.JAPANESE[0], 42)
    ),
}


@pytest.mark.parametrize("content", CONTENT)
def test_content_survives_on_a_speckled_page(cleaner, content):
    original = np.asarray(CONTENT[content]())
    [result] = cleaner.restore([damaged(original, "salt_pepper", 1, Random(0))])
    ink = to_grey(original)[280:] < 128
    assert (to_grey(result.page)[280:][ink] < 180).mean() > 0.9


def test_tiles_leave_no_seams(cleaner, monkeypatch):
    [whole] = cleaner.restore([SPECKLED])
    monkeypatch.setattr(cleaner.budget, "tile_pixels", 450_000)
    [tiled] = cleaner.restore([SPECKLED])
    assert psnr(whole.lettering, tiled.lettering) > 45
    assert psnr(LONG, tiled.page) > psnr(LONG, whole.page) - 0.3


@pytest.mark.parametrize("mark", ["-", "1", "i", "0.5"])
def test_a_small_mark_alone_on_a_page_is_not_taken_for_dust(cleaner, mark):
    alone = np.asarray(page(mark, em=30))
    assert cleaner.restore([alone])[0].page[alone < 100].mean() < 128


def in_torch(device="cpu", precision=torch.float32):
    return Cleaner(TorchRunner(Checkpoint.load("default").network, device, precision))


def test_the_graphs_in_floats_and_in_integers_agree_with_torch_in_grey_and_in_colour(cleaner):
    [wanted] = in_torch().restore([to_rgb(SPECKLED)])
    floats = Cleaner(GraphRunner(locate("default"), in_integers=False))
    for each, least, most in ((in_torch(), 55, 60), (floats, 55, 60), (cleaner, 40, 55)):
        for result in each.restore([SPECKLED, to_rgb(SPECKLED)]):
            assert least < psnr(wanted.lettering, result.lettering) <= most
            assert psnr(LONG, to_grey(result.page)) > psnr(LONG, wanted.page[..., 1]) - 0.5
            assert result.damage == pytest.approx(wanted.damage, abs=0.03)


def test_the_graphs_of_the_unblender_and_the_recogniser_agree_with_torch(cleaner):
    plain, marked = in_torch().runner, damaged(to_rgb(LONG), "watermark", 2, Random(0))[None, :256, :512].copy()
    for tiles in (marked, marked[..., :1].copy()):
        wanted, made = (runner.start("unblender", tiles)() for runner in (plain, cleaner.runner))
        assert all(psnr(wanted[name][0], made[name][0]) > 55 for name in wanted)
    pixels, frames = line_for_recogniser(GREY, GREY // 2, window := window_around((40, 48, 630, 86)))
    strips = cut_strips(torch.tensor(np.stack([GREY, GREY // 2]))[None] / 255, [(0, window)])
    assert frames == strips.frames and abs(pixels - strips.pixels[0].numpy()).mean() < 0.002
    line = pixels[None], np.array([frames])
    wanted, made = (runner.start("recogniser", *line)()["scores"] for runner in (plain, cleaner.runner))
    assert np.allclose(wanted, made, atol=0.01)


def test_an_adapted_checkpoint_runs_on_the_graphs_with_its_own_weights(cleaner, tmp_path):
    checkpoint = Checkpoint.load("default")
    checkpoint.network.generators[0].lettering_head.bias.data -= 0.3
    checkpoint.save(tmp_path / "adapted")
    adapted = Cleaner.load(tmp_path / "adapted", "cpu")
    own, wanted, default = (
        each.restore([GREY])[0].lettering
        for each in (adapted, Cleaner(TorchRunner(checkpoint.network, "cpu", torch.float32)), cleaner)
    )
    assert isinstance(adapted.runner, GraphRunner) and psnr(own, wanted) > 55 > 30 > psnr(own, default)


def test_ranges_are_shipped_for_the_weights_in_use():
    second = model_files(None)
    graphs = {
        "det": second["det"],
        "rec": second["rec"],
        "generator-1": locate("default"),
        "generator-3": locate("default"),
    }
    assert set(int8.RANGES.iterdir()) == {int8.ranges_file(weights, name) for name, weights in graphs.items()}


def test_a_page_does_not_depend_on_its_batch_even_when_memory_runs_out():
    cleaner = in_torch()
    pages = [damaged(GREY, "salt_pepper", strength, Random(0)) for strength in (1, 2, 3)]
    alone, sizes = cleaner.restore(pages), []

    def little_memory(module, inputs):
        sizes.append(len(inputs[0]))
        if sizes[-1] > 2:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    cleaner.runner.network.register_forward_pre_hook(little_memory)
    cleaner.budget.batch_pixels, cleaner.budget.tile_pixels = 1_000_000, 500_000
    together = cleaner.restore(pages)
    assert sizes == [3, 2, 1]
    assert all(psnr(one.page, other.page) > 55 for one, other in zip(alone, together))


def test_pages_that_are_cleaned_in_groups_come_back_in_order_as_they_do_alone():
    cleaner = in_torch()
    pages = [~GREY, np.asarray(page(em=16)), SPECKLED, to_rgb(GREY), np.asarray(page("Another text"))]
    alone = list(cleaner.clean(pages))
    cleaner.budget.batch_pixels = 500_000
    assert all(psnr(one, other) > 55 for one, other in zip(alone, cleaner.clean(iter(pages)), strict=True))


NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def test_whole_pages_in_batches_as_on_a_gpu_agree_with_packed_ink(device):
    batching = in_torch(device, torch.float32 if device == "cpu" else None)
    batching.skips_paper, batching.budget.batch_pixels, batching.budget.tile_pixels = False, 8_000_000, 500_000
    pages = [SPECKLED, GREY, to_rgb(LONG), np.ascontiguousarray(SPECKLED[:, ::-1]), np.full_like(GREY, 255)]
    for packed, whole in zip(in_torch().restore(pages), batching.restore(pages), strict=True):
        assert psnr(packed.page, whole.page) > 40 and psnr(packed.lettering, whole.lettering) > 40
        assert whole.damage == pytest.approx(packed.damage, abs=0.05)


def test_each_card_is_judged_by_itself_and_one_with_no_kernels_is_passed_over(monkeypatch):
    cards = [(6, 1), (7, 5), (9, 0)]
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: cards[card.index])
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "compute_120"])
    assert [fastest_precision(choose_device(name)) for name in ("auto", "cuda:2")] == [torch.float32, torch.bfloat16]
    with pytest.raises(SetupError, match="no kernels"):
        choose_device("cuda:0")
    del cards[1:]
    assert choose_device("auto").type == "cpu"


def test_missing_foreign_and_newer_checkpoints_are_errors(tmp_path):
    torch.save({}, tmp_path / "pickle")
    save_file({"x": torch.zeros(1)}, tmp_path / "newer", {"docclean": json.dumps({"format": 99})})
    for name, message in [("absent", "no model"), ("pickle", "not a whole"), ("newer", "newer")]:
        with pytest.raises(SetupError, match=message):
            Cleaner.load(tmp_path / name)


@pytest.mark.parametrize("planes", [1, 3])
def test_the_quick_shuffle_gives_what_torchs_own_gives(planes):
    torch.manual_seed(0)
    cells = torch.rand(2, 16 * planes, 3, 5).contiguous(memory_format=torch.channels_last)
    assert torch.equal(shuffled(cells), torch.pixel_shuffle(cells, 4))
