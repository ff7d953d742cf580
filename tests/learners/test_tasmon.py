"""TasMON as published, piece by piece."""

import numpy as np
import pytest
import torch
from scipy import special, stats
from torch import distributions

from affordlab import ToolLearnerConfig, load_tool_model
from affordlab.analysis.tools.metrics import judging_scores
from affordlab.learners.devices import one_thread
from affordlab.learners.imagination import ascent, tasmon
from affordlab.learners.imagination.judging import judge
from affordlab.learners.imagination.storage import new_network


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


@pytest.fixture
def network():
    return new_network("paper")


@pytest.fixture(scope="module")
def triplets(reaching):
    return reaching.triplets()


def sizes(module):
    return [tuple(weights.shape) for name, weights in module.named_parameters() if name.endswith("weight")]


def test_the_sizes_of_appendix_c(network):
    convolutions = [(16, 5), (16, 16), (32, 16), (32, 32), (64, 32), (64, 64), (128, 64)]
    assert sizes(network.task_encoder) == [*((*pair, 3, 3) for pair in convolutions), (128, 2048), (16, 128)]
    assert sizes(network.tool_attention) == [(128, 32), (16, 128), (1, 16)]
    assert sizes(network.classifier) == [(128, 32), (16, 128), (2, 16)]
    assert sizes(network.backbone.decoder) == [(32, 18, 3, 3), *[(32, 32, 3, 3)] * 3, (4, 32, 1, 1)]
    assert len(network.backbone.attention.down) == 5 and sizes(network.backbone.attention)[0] == (8, 4, 3, 3)


@torch.no_grad()
@pytest.mark.parametrize("sharpness", [1, 300])
def test_masks_sum_to_one_and_the_loss_is_that_of_a_direct_computation(network, triplets, sharpness):
    monet, pictures = network.backbone, network.as_input(triplets.toolkits[:2])
    monet.attention.last.weight *= sharpness
    log_masks = monet.attend(pictures)
    torch.testing.assert_close(log_masks.exp().sum(dim=1), torch.ones(2, 64, 64))
    mean, log_variance, latents = torch.randn(3, 2, 4, 16, generator=torch.Generator().manual_seed(0))
    losses = monet.losses(pictures, log_masks, mean, log_variance, latents)

    colours, logits = (each.double().numpy() for each in monet.decode(latents))
    masks = np.maximum(log_masks.double().exp().numpy(), 1e-5)
    deviation = np.sqrt([0.18, 0.2, 0.2, 0.2])[:, None, None, None]
    mixture = (masks * stats.norm.pdf(pictures.numpy()[:, None], colours, deviation).prod(axis=2)).sum(axis=1)
    posterior, prior = distributions.Normal(mean, (log_variance / 2).exp()), distributions.Normal(0, 1)
    expected = {
        "reconstruction": -np.log(mixture).sum() / 2,
        "latent_kl": 0.1 * distributions.kl_divergence(posterior, prior).sum().item() / 2,
        "mask_kl": 0.3 * special.rel_entr(masks, special.softmax(logits, axis=1)).sum() / 2,
    }
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("frozen", [False, True])
def test_the_task_loss_reaches_monet_in_tasmon_alone(network, triplets, frozen, monkeypatch):
    monkeypatch.setattr(tasmon, "BATCH", 2)
    stage = network.stages(triplets, ToolLearnerConfig("paper", frozen))[-1]
    stage.prepare()(np.random.default_rng(0))["task"].backward()

    def reached(module):
        return all(
            weights.grad is not None and weights.grad.any() for weights in module.parameters() if weights.ndim > 1
        )

    assert reached(network.task_encoder) and reached(network.tool_attention) and reached(network.classifier)
    assert reached(network.backbone.attention) == reached(network.backbone.encoder) == (not frozen)
    assert (network.backbone in stage.learning_rates) == (not frozen)


@torch.no_grad()
def test_appendix_e_draws_all_that_was_attended_and_lets_it_grow(network, triplets):
    origins = network.encode_toolkits(network.as_input(triplets.toolkits[:1])).select(slice(1), 0)
    origins.masks[:] = 0.19
    assert network.decode(origins.latents, origins).max() < 0
    origins.masks[:, 20:30, 20:30] = 0.21
    field = network.decode(origins.latents, origins)
    assert field[:, 20:30, 20:30].min() == 0 and field.min() < 0
    logits = [network.backbone.decode(latents)[1] for latents in (origins.latents + 1, origins.latents)]
    torch.testing.assert_close(network.decode(origins.latents + 1, origins) - field, logits[0] - logits[1])


def test_the_shipped_tasmon_tells_unseen_tools_apart_and_judges_them(reaching):
    truth = reaching.instances("train")[::3]  # of another seed than the model's
    seen = judge(load_tool_model("tasmon"), truth.tasks, truth.toolkits)
    scores = judging_scores(truth, seen.slots, seen.utility)
    assert min(scores[metric].value for metric in ("TU", "TD", "TD-foreground", "TS")) > 85


class Slope:
    """A predictor whose logit is the first latent times the task's code."""

    def belief(self, tasks, latents):
        return tasks * latents[..., 0]


def test_ascent_follows_equation_6_and_each_row_stops_by_itself():
    slopes, starts = [4.0, 0.3, 1.0], [0.0, -1.0, 7.0]
    path = ascent.plain_ascent(Slope(), torch.tensor(slopes)[:, None], torch.tensor(starts)[:, None].repeat(1, 16))
    for row, (slope, value) in enumerate(zip(slopes, starts, strict=True)):
        for _ in range(5000):
            probability = special.expit(slope * value)
            value += 0.01 * slope * (1 - probability) * (probability < 0.997)
        assert path[-1, row].tolist() == pytest.approx([value, *[starts[row]] * 15], abs=2e-3)


def test_the_random_walk_has_the_gradient_for_its_variance(monkeypatch):
    monkeypatch.setattr(ascent, "STEPS", 1)
    end = ascent.random_walk(Slope(), torch.full((4000, 1), 4.0), torch.zeros(4000, 16), np.random.default_rng(0))[-1]
    assert (end[:, 0].mean().item(), end[:, 0].var().item()) == pytest.approx((0, 2), abs=0.15)
    assert not end[:, 1:].any()
