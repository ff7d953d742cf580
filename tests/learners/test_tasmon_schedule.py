"""The short schedule computes what the paper's plain one does."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from affordlab import ToolLearnerConfig
from affordlab.learners.devices import one_thread
from affordlab.learners.imagination import short_schedule, tasmon, warm_start
from affordlab.learners.imagination.descent import make_training_step
from affordlab.learners.imagination.monet import with_coordinates
from affordlab.learners.imagination.network import Replayable
from affordlab.learners.imagination.storage import new_network
from affordlab.learners.imagination.symmetries import slid, turned
from affordlab.learners.muon import Muon


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    for module, name in ((short_schedule, "TOOLKITS"), (short_schedule, "TRIPLETS"), (warm_start, "BATCH")):
        monkeypatch.setattr(module, name, 2)
    with one_thread():
        yield


@pytest.fixture
def network():
    return new_network("paper", schedule="short")


@pytest.fixture(scope="module")
def triplets(reaching):
    whole = reaching.triplets(scenarios="C")
    return type(whole)(whole.tasks, whole.task_index[:2], whole.toolkits[:2], whole.feasible[:2])


def gradients(loss, network):
    return torch.autograd.grad(loss, list(network.parameters()), allow_unused=True, materialize_grads=True)


def test_the_decoder_equals_a_convolution_of_tiled_latents(network):
    monet = network.backbone
    latents = torch.randn(2, 16, generator=torch.Generator().manual_seed(0)).requires_grad_()
    colours, logits = monet.decode(latents)
    cheap = torch.cat([colours, logits[:, None]], dim=1)
    plain = monet.decoder(with_coordinates(latents[..., None, None].expand(-1, -1, 72, 72)))
    torch.testing.assert_close(cheap, plain)
    inputs = [latents, *monet.decoder.parameters()]
    slopes = [torch.autograd.grad(each.square().mean(), inputs) for each in (cheap, plain)]
    torch.testing.assert_close(*slopes, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(("stage", "frozen"), [(1, False), (2, False), (2, True)])
def test_a_batch_has_the_losses_and_gradients_of_the_papers_schedule(network, triplets, stage, frozen):
    config = ToolLearnerConfig("paper", frozen)
    plain = tasmon.TasMON.stages(network, triplets, config)[stage - 1].prepare()(np.random.default_rng(0))
    random = np.random.default_rng(0)
    rows = torch.tensor(random.choice(2, 2, replace=False))
    noise = torch.tensor(random.standard_normal((2, 4, 16), dtype=np.float32))
    unchanged = torch.zeros(2, dtype=int)
    ours = network.stages(triplets, config)[stage]
    short = ours.prepare().losses(rows, unchanged, noise, unchanged.bool(), unchanged)
    torch.testing.assert_close(short, plain, rtol=1e-3, atol=0)  # masks that are kept have half precision
    trained = torch.nn.ModuleList(ours.learning_rates)
    assert (network.backbone.attention in ours.learning_rates) == (stage == 2 and not frozen)
    for found, expected in zip(*(gradients(sum(each.values()), trained) for each in (short, plain)), strict=True):
        assert (found - expected).norm() <= 0.02 * expected.norm() + 1e-7


def test_the_warm_start_wants_one_patch_in_each_slot_in_any_order(network, reaching, monkeypatch):
    source = warm_start.WarmStart(network.backbone, reaching.triplets(scenarios="C").toolkits[:8], network.device)
    rows = torch.arange(8)
    primaries = torch.eye(3).expand(8, 3, 3)  # so that each channel of a collage is one patch

    def loss(slots_of):
        def attend(pictures):
            masks = torch.cat([1 - pictures.sum(dim=1, keepdim=True), slots_of(pictures)], dim=1)
            return masks.clamp(min=1e-5).log()

        monkeypatch.setattr(network.backbone, "attend", attend)
        return source.losses(rows, rows, torch.ones(8, 3, dtype=bool), primaries)["mask"].item()

    apart = loss(lambda pictures: pictures)
    assert loss(lambda pictures: pictures[:, [2, 0, 1]]) == pytest.approx(apart)
    assert loss(lambda pictures: functional.pad(pictures.sum(dim=1, keepdim=True), (0, 0, 0, 0, 0, 2))) > 5 * apart


def test_the_symmetries():
    picture = np.arange(16).reshape(4, 4)
    copies = torch.tensor(picture).expand(8, 1, 4, 4)
    expected = [np.rot90(each, quarters) for each in (picture, picture.T) for quarters in range(4)]
    np.testing.assert_array_equal(turned(copies, torch.arange(8))[:, 0], expected)
    moved = slid(copies[:3], torch.tensor([False, False, True]), torch.tensor([1, -2, 0]))
    assert moved[:, 0, 0].tolist() == [[0, 0, 1, 2], [2, 3, 3, 3], [3, 2, 1, 0]]


def test_muon_steps_a_convolution_as_torchs_own_steps_its_matrix():
    generator = torch.Generator().manual_seed(0)
    ours = torch.randn(8, 4, 3, 3, generator=generator) / 10
    theirs = ours.flatten(1).clone()
    start = theirs.clone()
    optimisers = (
        Muon([{"params": [ours], "lr": 0.01}], weight_decay=0.5),
        torch.optim.Muon([theirs], 0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(3):
        ours.grad = torch.randn(ours.shape, generator=generator)
        theirs.grad = ours.grad.flatten(1).clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours.flatten(1) - theirs).norm() < 0.03 * (theirs - start).norm()  # theirs iterates in bfloat16


@pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA graphs need a GPU")
def test_a_replayed_step_takes_each_new_batch_and_rate():
    ends = []
    for device in map(torch.device, ("cpu", "cuda")):
        weights = torch.zeros(5, device=device, requires_grad=True)
        source = Replayable(
            lambda random: (random.standard_normal(5, dtype=np.float32),),
            lambda wanted, weights=weights: {"error": (weights - wanted).square().sum()},
        )
        training_step = make_training_step(source, Muon([{"params": [weights]}], weight_decay=0), device)
        for step in range(12):
            training_step([0.01 * step], np.random.default_rng(step))
        ends.append(weights.detach().cpu())
    torch.testing.assert_close(*ends)
