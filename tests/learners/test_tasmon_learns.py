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
from affordlab.learners.imagination.network import Tools, divergence_from_prior, sample
from affordlab.learners.imagination.proposals import traced
from affordlab.learners.imagination.storage import load_tool_model, new_network
from affordlab.sim.reaching.photographs import photograph_task, photograph_toolkit

HALF_SIZE_PIXEL = 0.02  # metres


@pytest.fixture
def network():
    """With the short schedule's starting weights; from torch's own, the decoder long draws one blur for every tool."""
    with one_thread(), seeded_weights(0):
        network = new_network("paper", schedule="short")
        network.backbone = MONet(side=32)
        network.initialise()
        yield network


def fit(weights, steps, loss, peak_rate):
    optimiser = torch.optim.Adam(weights, fused=True)
    for step in range(steps):
        warm_up = (step + 1) / 20
        decay = 2 * (1 - step / steps)
        optimiser.param_groups[0]["lr"] = peak_rate * min(warm_up, 1, decay)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


def test_monet_overfits_a_few_small_scenes(network, reaching):
    monet = network.backbone
    random = np.random.default_rng(0)
    pictures = functional.avg_pool2d(network.as_input(reaching.instances("train", "A")[:3].toolkits), 2)

    def loss():
        log_masks = monet.attend(pictures)
        posterior = monet.encode(pictures, log_masks)
        return sum(monet.losses(pictures, log_masks, *posterior, sample(*posterior, random)).values())

    fit(monet.parameters(), 250, loss, 2e-3)
    log_masks = monet.attend(pictures)
    mean, _ = monet.encode(pictures, log_masks)
    colours, _ = monet.decode(mean)
    drawn = (log_masks.exp()[:, :, None] * colours).sum(dim=1)
    error = (drawn - pictures).square().mean() / pictures.var(dim=0, correction=0).mean()
    assert error < 0.35  # the mean scene gives 1


def test_given_true_masks_the_predictor_learns_scenario_a_and_ascent_lengthens_a_stick(network, world):
    """As in TasMON, the VAE has a KL term and the predictor learns from samples.

    Without those, the ascent strays in latents that the decoder never met, and what that draws there is chance.
    """
    monet = network.backbone
    random = np.random.default_rng(0)
    sticks = [box_outline((-0.02, 0, 0.02, length)) for length in np.linspace(0.12, 0.4, 29)]
    photographs = [photograph_toolkit(world, [stick], [(255, 200, 0)]) for stick in sticks]
    toolkits = functional.avg_pool2d(network.as_input(np.array([picture for picture, _ in photographs])), 2)
    masks = functional.avg_pool2d(torch.tensor(np.array([mask for _, mask in photographs]))[:, None].float(), 2)
    log_masks = masks.clamp(min=1e-5).log()
    tasks = [draw_task("A", random) for _ in range(160)]
    views = network.as_input(np.array([photograph_task(world, task) for task in tasks]))
    probes = [Probe(stick) for stick in sticks]
    labels = torch.tensor([[probe.reaches(task) for probe in probes] for task in tasks]).float()
    trained_on = np.arange(120)
    unseen = np.arange(120, 160)

    def vae_loss():
        rows = random.integers(len(sticks), size=4)
        posterior = monet.encode(toolkits[rows], log_masks[rows])
        _, logits = monet.decode(sample(*posterior, random))
        error = functional.binary_cross_entropy_with_logits(logits, masks[rows], reduction="sum") / len(rows)
        return error + 0.5 * divergence_from_prior(*posterior).mean()

    fit(monet.parameters(), 300, vae_loss, 2e-3)
    mean, log_variance = (part.detach()[:, 0] for part in monet.encode(toolkits, log_masks))

    def task_loss():
        rows = random.choice(trained_on, size=8)
        latents = sample(mean.expand(len(rows), -1, -1), log_variance, random)
        logits = network.belief(network.encode_tasks(views[rows]), latents)
        return functional.binary_cross_entropy_with_logits(logits, labels[rows])

    fit(network.parameters(), 700, task_loss, 1e-3)
    network.requires_grad_(False)

    truth = labels[unseen].flatten()
    utility = network.belief(network.encode_tasks(views[unseen]), mean.expand(len(unseen), -1, -1))
    by_length_alone = np.tile(np.arange(len(sticks)), len(unseen))
    assert average_precision_score(truth, by_length_alone) < 0.92
    assert average_precision_score(truth, utility.flatten()) > 0.97

    short = Tools(mean, masks[:, 0], torch.ones(len(sticks), dtype=bool)).select(np.full(8, 3))

    def lengths(latents):
        return HALF_SIZE_PIXEL * (network.decode(latents, short) >= 0).any(dim=2).sum(dim=1).numpy()

    path = plain_ascent(network, network.encode_tasks(views[-8:]), short.latents)
    before = lengths(path[0])
    after = lengths(path[-1])
    depths = [task.target[1] for task in tasks[-8:]]
    assert (before < depths).all()
    assert (after > before).all()
    assert np.corrcoef(after, depths)[0, 1] > 0.8


def test_in_scenario_a_the_shipped_tasmon_lengthens_a_tool_by_as_much_as_the_target_needs(reaching):
    truth = reaching.instances("train", "A")  # of another seed than the model's
    truth = truth[~truth.feasible]
    network = load_tool_model("tasmon")

    def lengths(latents):
        return np.array([longest_chord(outline) for outline in traced(network, latents, starts)])

    with one_thread():
        judgement = judge(network, truth.tasks, truth.toolkits)
        starts = judgement.tools.select(np.arange(len(truth)), judgement.utility.argmax(axis=1))
        path = plain_ascent(network, judgement.tasks, starts.latents)
        before = lengths(path[0])
        after = lengths(path[-1])
    depths = [task.target[1] for task in truth.geometry]
    assert np.mean(after > before) > 0.8
    assert stats.spearmanr(after, depths).statistic > 0.7
