import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from affordlab import PushSequences
from affordlab.core.pose import angle_between
from affordlab.datasets.features import pose_features, pose_from_features
from affordlab.datasets.folds import assign_folds, hold_out

groups = st.lists(st.sampled_from("abcdefghijklmn"), min_size=4).filter(lambda g: len(set(g)) >= 3).map(np.array)


@given(groups, st.integers(2, 3), st.integers(0, 99))
def test_folds_keep_groups_whole_and_none_is_empty(groups, folds, seed):
    fold_of = assign_folds(groups, folds, seed)
    assert set(fold_of) == set(range(folds))
    assert all(len(set(fold_of[groups == name])) == 1 for name in groups)


@given(groups, st.integers(0, 99))
def test_validation_shares_no_group_with_training(groups, seed):
    first = hold_out(groups, seed)
    assert first.any() and not first.all()
    assert not set(groups[first]) & set(groups[~first])


def test_poses_survive_their_features(episodes):
    assert angle_between(pose_from_features(pose_features(episodes.pose)), episodes.pose).max() < 1e-6


def test_sequences_are_normalised_by_the_training_set_alone(episodes):
    training = PushSequences(episodes[:100])
    frames, controls = next(iter(torch.utils.data.DataLoader(training, batch_size=100)))
    assert frames.shape == (100, 70, 26)
    assert frames.mean(dim=(0, 1)).abs().max() < 1e-4
    assert frames[..., :12].std(dim=(0, 1)).numpy() == pytest.approx(1, abs=1e-3)
    assert controls.isfinite().all()  # the length is constant
    assert torch.equal(PushSequences(episodes[95:], like=training).frames[:5], frames[95:])
