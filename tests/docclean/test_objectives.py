"""The paper's equations: which patch gates which generator, and which losses reach which parameters."""

import pickle
from functools import partial
from random import Random

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from docclean.cleaning.restorer import Restorer
from docclean.cleaning.torch_runner import TorchRunner
from docclean.model.architecture import Architecture
from docclean.model.generators import Gate
from docclean.model.network import Network, make_generators
from docclean.training.loop import on_device
from docclean.training.material import UNLABELLED, Material
from docclean.training.objective import clamped
from docclean.training.optimisers import Muon, Optimiser, Pace
from docclean.training.systems import SYSTEMS
from docclean.training.unpaired import Cycle, History, Variant, gradient_penalty

MOE = SYSTEMS["moe"].architecture


def make(architecture=MOE, variant=Variant(), labels=(0, 1, 2, 3)):
    torch.manual_seed(0)
    noise = np.random.default_rng(0)
    material = Material({label: [noise.integers(0, 256, (64, 64), np.uint8)] for label in labels})
    network, cycle = Network(architecture), Cycle(material, 2, 64, architecture, variant)
    for parameter in (*network.parameters(), *cycle.parameters()):
        if not parameter.any():  # layers that start at zero would hide the paths through them
            torch.nn.init.normal_(parameter, std=0.01)
    return network, cycle, on_device(cycle.draw(Random(0), 0), torch.device("cpu"))


def reached(loss, network, cycle):
    parts = {
        "E": network.embedder.layers,
        "C": network.embedder.classifier,
        "H": network.generators[0].stem,
        "G_H": network.generators[0].blocks[0].gate,
        "F": cycle.backward_generators[0].stem,
        "G_F": cycle.backward_generators[0].blocks[0].gate,
        "D_Y": cycle.discriminators["clean 0"],
        "D_X": cycle.discriminators["noisy 0"],
    }
    firsts = [list(part.parameters())[-2 if name.startswith("D") else -1] for name, part in parts.items()]
    gradients = torch.autograd.grad(loss, firsts, allow_unused=True, retain_graph=True)
    return {name for name, gradient in zip(parts, gradients) if gradient is not None and gradient.any()}


def test_the_noisy_patch_alone_is_embedded_and_gates_all_four_passes():
    network, cycle, batch = make()
    embedded, passes = [], []
    network.embedder.register_forward_hook(lambda _, inputs, output: embedded.append((inputs[0], output)))
    for name, generator in (("H", network.generators[0]), ("F", cycle.backward_generators[0])):
        generator.register_forward_hook(
            lambda _, inputs, output, name=name: passes.append((name, *inputs, output.page))
        )
    cycle(network, batch)
    [(seen, embedding)] = embedded
    assert torch.equal(seen, batch.noisy) and all(gated_by is embedding for _, _, gated_by, _ in passes)
    assert [name for name, *_ in passes] == ["H", "F", "F", "H"]
    wanted = [batch.noisy, batch.clean, passes[0][3].clamp(0, 1), passes[1][3].clamp(0, 1)]
    assert all(torch.allclose(given, image, atol=1e-6) for (_, given, _, _), image in zip(passes, wanted))


def test_the_cycle_loss_grows_with_what_a_round_trip_loses_and_is_nothing_for_the_identity():
    _, cycle, batch = make()
    network = Network(MOE)  # new generators are the identity
    cycle.backward_generators = make_generators(MOE)
    batch = batch._replace(noisy=torch.full_like(batch.noisy, 0.5), clean=torch.full_like(batch.clean, 0.9))
    losses = []
    for darkening in (0, 0.1, 0.2):
        network.generators[0].page_head.bias.data.fill_(-darkening)
        losses.append(cycle(network, batch)["cycle"].item())
    assert losses[0] == pytest.approx(0, abs=1e-3) and losses[2] == pytest.approx(2 * losses[1], rel=0.01) != 0


def test_generators_gain_by_fooling_the_discriminators_which_lose_by_it():
    network, cycle, batch = make(Architecture())

    def verdicts(score):
        for discriminator in cycle.discriminators.values():
            discriminator.forward = lambda images: 0 * images[:, :1] + score(images)
        return cycle(network, batch)["adversarial"].item(), cycle.discriminator_losses()["discriminator"].item()

    def knows_real_ones(images):
        return torch.stack([sum((image == real).all() for real in (*batch.noisy, *batch.clean)) for image in images])

    fooled, right = verdicts(lambda images: 1), verdicts(lambda images: knows_real_ones(images).view(-1, 1, 1, 1) > 0)
    assert fooled[0] == right[1] == 0 and fooled[1] > 0 and right[0] > 0


def test_each_loss_reaches_its_own_parameters():
    network, cycle, batch = make()
    losses = cycle(network, batch) | cycle.discriminator_losses()
    generators = {"E", "H", "G_H", "F", "G_F"}
    assert {name: reached(loss, network, cycle) for name, loss in losses.items()} == {
        "adversarial": generators | {"D_X", "D_Y"},
        "cycle": generators,
        "gate norm": {"E", "G_H", "G_F"},
        "classifier": {"E", "C"},
        "discriminator": {"D_X", "D_Y"},
        "gradient penalty": {"D_X", "D_Y"},
    }


def test_the_papers_generator_has_the_papers_weights_and_no_further_term():
    network, cycle, batch = make(SYSTEMS["moe-resnet"].architecture)
    x, y, embedding = batch.noisy, batch.clean, network.embed(batch.noisy)
    forward, backward = (
        partial(each[0], embedding=embedding) for each in (network.generators, cycle.backward_generators)
    )
    losses = cycle(network, batch) | cycle.discriminator_losses()
    assert set(losses) == {"adversarial", "cycle", "gate norm", "classifier", "discriminator"}
    there_and_back = F.l1_loss(backward(forward(x).page).page, x) + F.l1_loss(forward(backward(y).page).page, y)
    assert losses["cycle"].item() == pytest.approx(10 * there_and_back.item(), rel=1e-4)
    gates = forward(x).gates + backward(y).gates
    assert losses["gate norm"].item() == pytest.approx(0.1 * sum(gate.mean().item() for gate in gates), rel=1e-4)


def test_gradient_penalty_is_the_squared_slope_of_each_images_score():
    images = torch.rand(2, 1, 2, 2, requires_grad=True)
    assert gradient_penalty(8 * images, images).item() == 4 * (8 / 4) ** 2


def test_the_cycle_reaches_the_lettering_plane():
    network, cycle, batch = make(Architecture(gated=True, classifier=True, lettering=True))
    sum(cycle(network, batch).values()).backward()
    assert network.generators[0].lettering_head.weight.grad.any()


@pytest.mark.parametrize(
    ("system", "terms"),
    [
        ("moe-no-classifier", {"gate norm"}),
        ("moe-autoencoder", {"gate norm", "autoencoder"}),
        ("cyclegan", set()),
        ("cyclegan-per-noise", {"classifier"}),
    ],
)
def test_each_ablation_has_its_terms(system, terms):
    network, cycle, batch = make(SYSTEMS[system].architecture, SYSTEMS[system].variant)
    assert set(cycle(network, batch)) == {"adversarial", "cycle"} | terms


def test_unlabelled_scans_teach_the_classifier_nothing():
    network, cycle, batch = make(labels=[UNLABELLED])
    assert "classifier" not in cycle(network, batch)


def test_a_per_noise_step_trains_only_the_generator_of_its_kind():
    network, cycle, batch = make(SYSTEMS["cyclegan-per-noise"].architecture, labels=[2])
    sum(cycle(network, batch).values()).backward()
    assert [generator.stem.weight.grad is not None for generator in network.generators] == [False, False, True, False]


def test_the_router_sees_every_kind_in_each_step():
    network, cycle, batch = make(SYSTEMS["cyclegan-per-noise"].architecture)
    seen = []
    network.embedder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    cycle(network, batch)
    assert torch.equal(seen[0], batch.noisy[-4:]) and torch.equal(batch.kinds[-4:], torch.eye(4))


def test_the_sequential_system_sees_salt_and_pepper_first():
    _, cycle, _ = make(Architecture(), SYSTEMS["cyclegan-sequential"].variant)
    for progress, kinds in ((0.1, {0}), (0.9, {1, 2, 3})):
        assert {int(row.argmax()) for seed in range(8) for row in cycle.draw(Random(seed), progress).kinds} == kinds


def test_the_papers_generator_has_nine_gates_of_256_experts_and_a_closed_gate_silences_its_block():
    network = Network(SYSTEMS["moe-resnet"].architecture)
    gates = [module for module in network.modules() if isinstance(module, Gate)]
    assert [gate.out_channels for gate in gates] == [256] * 9
    for parameter in gates[4].parameters():
        torch.nn.init.zeros_(parameter)
    image = torch.rand(2, 3, 32, 32)
    network(image, network.embed(image)).page.square().sum().backward()
    assert [bool(block[0].weight.grad.any()) for block in network.generators[0].experts[3:6]] == [True, False, True]


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_muon_steps_as_torchs_own_does(shape):
    torch.manual_seed(0)
    ours, theirs = (start := torch.randn(shape)).clone(), start.clone()
    optimisers = Muon([ours], 0.1), torch.optim.Muon([theirs], 0.1, weight_decay=Muon.WEIGHT_DECAY)
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


def test_muon_takes_every_hidden_kernel_and_no_head():
    network = Network(Architecture(gated=True, lettering=True)).to(memory_format=torch.channels_last)
    generator, kernels = network.generators[0], Optimiser(network.named_parameters(), Pace(1, 1)).kernels
    assert all(block.experts.weight in kernels and block.mix.weight in kernels for block in generator.blocks)
    assert not any(head.weight in kernels for head in (generator.page_head, generator.lettering_head))


def test_batches_can_be_made_in_a_process_that_is_sent_no_module():
    _, cycle, _ = make()
    sent = pickle.dumps(cycle.draw)
    assert b"torch.nn" not in sent and torch.equal(
        pickle.loads(sent)(Random(0), 0).noisy, cycle.draw(Random(0), 0).noisy
    )


def test_history_holds_fifty_and_replays_about_half():
    torch.manual_seed(0)
    history = History()
    shown = torch.cat([history.mix(torch.tensor([float(number)])) for number in range(450)])
    assert len(history.images) == 50 and shown[:50].tolist() == list(range(50))
    assert (shown[50:] < torch.arange(50, 450)).float().mean() == pytest.approx(0.5, abs=0.1)


def test_a_pixel_out_of_range_is_pulled_back_but_never_pushed_further():
    pixels = torch.tensor([1.5, 1.5, -0.5, -0.5, 0.5], requires_grad=True)
    clamped(pixels).backward(torch.tensor([1.0, -1, 1, -1, -1]))
    assert pixels.grad.tolist() == [1, 0, 0, -1, -1]


@pytest.mark.parametrize("route", [1, 3])
def test_a_page_goes_through_the_one_generator_that_the_classifier_names(route):
    network, used = Network(SYSTEMS["cyclegan-per-noise"].architecture), []
    network.embedder.classifier.bias.data[route] = 100
    for number, generator in enumerate(network.generators):
        generator.register_forward_hook(lambda *_, number=number: used.append(number))
    Restorer(TorchRunner(network, "cpu")).restore([np.zeros((64, 64), np.uint8)])
    assert used == [route]
