"""The published networks on problems small enough for a test: half-size pictures, and a faster rate than theirs."""

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.metrics import average_precision_score
from torch.nn import functional

from affordlab.core.reaching.applicability import Probe
from affordlab.core.reaching.scenarios import draw_task
from affordlab.core.reaching.task import box_outline, longest_chord
from affordlab.learners.devices import one_thread, seeded_weights
from affordlab.learners.imagination.ascent import plain_ascent
from affordlab.learners.imagination.judging import judge
from affordlab.learners.imagination.monet import MONet
from affordlab.learners.imagination.network import sample
from affordlab.learners.imagination.proposals import traced
from affordlab.learners.imagination.storage import load_tool_model, new_network
from affordlab.sim.reaching.photographs import photograph_task, photograph_toolkit


@pytest.fixture
def network():
    with one_thread(), seeded_weights(0):
        network = new_network("paper")
        network.backbone = MONet(side=32)
        yield network


def fit(weights, steps, loss, rate):
    optimiser = torch.optim.Adam(weights, rate)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


def test_monet_overfits_a_few_small_scenes(network, reaching):
    truth, monet, random = reaching.instances("train", "A")[:3], network.backbone, np.random.default_rng(0)
    pictures = functional.avg_pool2d(network.as_input(truth.toolkits), 2)

    def loss():
        log_masks = monet.attend(pictures)
        posterior = monet.encode(pictures, log_masks)
        return sum(monet.losses(pictures, log_masks, *posterior, sample(*posterior, random)).values())

    fit(monet.parameters(), 450, loss, 1e-3)
    log_masks = monet.attend(pictures)
    drawn = (log_masks.exp()[:, :, None] * monet.decode(monet.encode(pictures, log_masks)[0])[0]).sum(dim=1)
    error = (drawn - pictures).square().mean() / pictures.var(dim=0, correction=0).mean()
    assert error < 0.35  # the mean scene gives 1


def test_given_true_masks_the_predictor_learns_scenario_a(network, world):
    monet, random, count = network.backbone, np.random.default_rng(0), 160
    sticks = [box_outline((-0.02, 0, 0.02, length)) for length in np.linspace(0.12, 0.4, 29)]
    pictures, masks = map(
        np.array, zip(*(photograph_toolkit(world, [s], [(255, 200, 0)]) for s in sticks), strict=True)
    )
    kits, masks = (
        functional.avg_pool2d(each, 2) for each in (network.as_input(pictures), torch.tensor(masks)[:, None] * 1.0)
    )
    log_masks = masks.clamp(min=1e-5).log()
    tasks = [draw_task("A", random) for _ in range(count)]
    views = network.as_input(np.array([photograph_task(world, task) for task in tasks]))
    labels = torch.tensor([[Probe(stick).reaches(task) for stick in sticks] for task in tasks]).float()

    def shape_loss():
        rows = random.integers(len(sticks), size=4)
        logits = monet.decode(sample(*monet.encode(kits[rows], log_masks[rows]), random))[1]
        return functional.binary_cross_entropy_with_logits(logits, masks[rows])

    def utility(rows):
        return network.belief(network.encode_tasks(views[rows]), latents.expand(len(rows), -1, -1))

    def task_loss():
        rows = random.integers(count - 40, size=8)
        return functional.binary_cross_entropy_with_logits(utility(rows), labels[rows])

    fit(monet.parameters(), 400, shape_loss, 1e-3)
    latents = monet.encode(kits, log_masks)[0].detach()[:, 0]
    fit(network.parameters(), 900, task_loss, 3e-4)

    network.requires_grad_(False)
    unseen = np.arange(count - 40, count)
    by_length_alone = average_precision_score(labels[unseen].flatten(), np.tile(np.arange(len(sticks)), 40))
    assert (
        by_length_alone < 0.92 and average_precision_score(labels[unseen].flatten(), utility(unseen).flatten()) > 0.97
    )


def test_in_scenario_a_the_shipped_tasmon_lengthens_a_tool_by_as_much_as_the_target_needs(reaching):
    truth = reaching.instances("train", "A")  # of another seed than the model's
    truth = truth[~truth.feasible]
    network = load_tool_model("tasmon")
    with one_thread():
        seen = judge(network, truth.tasks, truth.toolkits)
        starts = seen.tools.select(np.arange(len(truth)), seen.utility.argmax(axis=1))
        path = plain_ascent(network, seen.tasks, starts.latents)
        before, after = (np.array(list(map(longest_chord, traced(network, each, starts)))) for each in path[[0, -1]])
    depths = [task.target[1] for task in truth.geometry]
    assert np.mean(after > before) > 0.8
    assert stats.spearmanr(after, depths).statistic > 0.7
