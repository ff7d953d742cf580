"""Stacks, checkpoints and examples, against the same networks on their own."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from affordlab import LearnerConfig, Model
from affordlab.datasets.folds import thinned
from affordlab.learners.dynamics import checkpoints, examples
from affordlab.learners.dynamics.examples import Examples, read_batch
from affordlab.learners.dynamics.geometric.rollouts import _as_batch
from affordlab.learners.dynamics.geometric.steps import steps_of
from affordlab.learners.dynamics.layers import SequenceNetwork, mean_distance
from affordlab.learners.dynamics.optimiser import Optimiser
from affordlab.learners.dynamics.schedule import Schedule
from affordlab.learners.dynamics.stack import Stack

SMALL = LearnerConfig(epochs=3, hidden=8, layers=2, members=2, batch_size=16)


def test_a_stack_rolls_out_as_each_of_its_networks_does(episodes):
    touching = episodes[episodes.outcome != "miss"][:6]
    model = Model.untrained(episodes, SMALL)
    members, scales = model.dynamics.members, model.dynamics.scales
    members[1].motion_scale *= 2
    for member in members:
        torch.nn.init.normal_(member.output.weight, generator=torch.Generator().manual_seed(0))

    def batch_of(pushes):
        return _as_batch(members[0], pushes, steps_of(pushes.opening(), scales, 20), scales)

    alone = torch.cat([members[0](batch_of(touching[:3])).poses, members[1](batch_of(touching[3:])).poses])
    stack = Stack(members).network
    assert alone[:, -1, :3].abs().max() > 0.01
    for roll_out in (stack, stack.for_training):
        torch.testing.assert_close(roll_out(batch_of(touching)).poses, alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("uses_muon", [False, True])
def test_a_network_learns_the_same_whatever_shares_its_stack(uses_muon):
    def loss(network, batch, _):
        return mean_distance(network(batch[0]) - batch[1])

    inputs, targets = np.random.default_rng(0).normal(size=(2, 5, 8, 4, 3))
    inputs[:, 4:] *= 100  # the other's gradient is clipped
    schedule = Schedule(1, 4, 0.01, 0.1, uses_muon, bfloat16=False)
    torch.manual_seed(0)
    networks = [SequenceNetwork(3, 3, cells=8) for _ in range(2)]
    learned = []
    for count in (1, 2):
        stack = Stack(networks[:count])
        optimiser = Optimiser(stack, loss, schedule, total_steps=5)
        for step in range(5):
            optimiser.step(step, [inputs[step, : 4 * count], targets[step, : 4 * count]], None)
        learned.append({name: weights[0] for name, weights in stack.network.state_dict().items()})
    torch.testing.assert_close(*learned, atol=1e-4, rtol=0)
    assert learned[0]["head.2.weight"].abs().max() > 0.01


@pytest.mark.parametrize("part", ["rollout_0", "next"])
def test_a_training_resumes_in_the_middle_of_an_epoch_to_the_same_weights(episodes, part, tmp_path, monkeypatch):
    start = Model.untrained(episodes, SMALL)
    whole = copy.deepcopy(start).fit_part(part, episodes, 0)
    steps, step = [], Optimiser.step

    def stopping_once(self, number, *rest):
        steps.append(number)
        if len(steps) == 10:
            raise KeyboardInterrupt
        return step(self, number, *rest)

    monkeypatch.setattr(Optimiser, "step", stopping_once)
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        copy.deepcopy(start).fit_part(part, episodes, 0, tmp_path)
    for _ in range(2):
        resumed = copy.deepcopy(start).fit_part(part, episodes, 0, tmp_path)
        torch.testing.assert_close(resumed.networks.state_dict(), whole.networks.state_dict(), atol=0, rtol=0)
        assert resumed.curves == whole.curves and len(steps) == len(set(steps)) + 1


def test_bfloat16_learns_nearly_what_float32_does(episodes, monkeypatch):
    for module in ("devices", "dynamics.optimiser"):
        monkeypatch.setattr(f"affordlab.learners.{module}.has_bfloat16", lambda: True)
    losses = []
    for bfloat16 in (False, True):
        learner = LearnerConfig(epochs=2, hidden=8, batch_size=64, bfloat16=bfloat16)
        curves = Model.untrained(episodes, learner).fit(episodes).curves
        losses.append([curves[name][-1].validation_loss for name in ("rollout_0", "next")])
    assert losses[0] == pytest.approx(losses[1], rel=0.05) and (np.array(losses[0]) != losses[1]).all()


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 3)), min_size=1, max_size=5), st.integers(0, 200))
def test_examples_come_back_from_memory_and_from_disk(blocks, room):
    rng = np.random.default_rng(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(examples, "_MOST_IN_MEMORY", room)
        stored = Examples(may_spill=True)
    rows = []
    for count, length in [*blocks, (1, 2)]:
        block = rng.random((count, length, 2), dtype=np.float32)
        stored.add([block, -block[:, 0]])
        rows += list(block)
    wanted = rng.integers(len(rows), size=(2, 3))
    padded, firsts = read_batch([stored, stored], wanted)
    for row, own, first in zip(wanted.ravel(), padded, firsts, strict=True):
        assert (own[: len(rows[row])] == rows[row]).all() and not own[len(rows[row]) :].any()
        assert (first == -rows[row][0]).all()


@given(st.lists(st.integers(0, 9), min_size=4, max_size=40), st.integers(0, 5))
def test_thinning_is_nested_and_cuts_at_most_one_group(groups, seed):
    groups = np.array(groups)
    among = groups != 0
    last = np.zeros(len(groups), dtype=bool)
    for size in range(1, among.sum() + 1):
        kept = thinned(groups, among, size, [seed])
        assert kept.sum() == size and (kept >= last).all() and (kept <= among).all()
        assert len(set(groups[kept]) & set(groups[~kept])) <= 1
        last = kept
