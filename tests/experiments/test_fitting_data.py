"""A model meets data of another rate, arm or shape: it is right, or refuses by name."""

import json
from dataclasses import replace

import numpy as np
import pytest

from affordlab import (
    AffordlabError,
    Episodes,
    LearnerConfig,
    LogFormat,
    Model,
    SceneConfig,
    collect,
    evaluate,
    export,
    import_logs,
    load_model,
    train,
)
from affordlab.analysis.metrics import score_episodes
from affordlab.cli.main import main
from affordlab.core.objects.batches import pose_error
from affordlab.datasets.sources import fingerprints_of
from affordlab.experiments.scenes import scene_of
from affordlab.learners.dynamics.feedback import FeedbackPredictor
from affordlab.learners.dynamics.training import best_record

BRIEF = LearnerConfig(epochs=1)


@pytest.fixture(scope="module")
def panda(tmp_path_factory):
    return collect(tmp_path_factory.mktemp("panda"), 6, SceneConfig("panda"), workers=1)


def test_another_frame_rate_is_refused(model_folder, episodes, tmp_path):
    model, slow = load_model(model_folder), replace(episodes, time=2 * episodes.time)
    for ask in (model.roll_out, model.predict_next, lambda data: evaluate(model_folder, data, tmp_path)):
        with pytest.raises(AffordlabError, match="frame rate: 30 Hz for the model, 15 Hz in the data"):
            ask(slow)
    with pytest.raises(AffordlabError, match="15 Hz in 40 of the episodes"):
        model.roll_out(Episodes.concatenate([slow[:40], episodes[40:]]))
    assert list(model.roll_out(Episodes.concatenate([slow[0], episodes[1:]])).familiar) == [False] + [True] * 119


def test_another_arm_is_refused_where_its_joints_are_read(model_folder, panda, tmp_path, refused):
    assert "arm: iiwa for the model, panda in the data" in refused(
        "evaluate", model_folder, panda.path, "--out", tmp_path
    )
    model = load_model(model_folder)
    with pytest.raises(AffordlabError, match="panda"):
        model.predict_next(panda.load())
    assert model.roll_out(panda.load()).familiar.all()
    assert np.isfinite(train(panda, tmp_path, BRIEF, model_folder, workers=1).predict_next(panda.load()).pose).all()


@pytest.mark.parametrize("kind", ["csv", "npz"])
def test_an_export_keeps_its_arm(panda, dataset, tmp_path, refused, kind):
    file = export(panda, tmp_path / f"panda.{kind}")
    again = import_logs(tmp_path / "again", [file], LogFormat(frames=35))
    assert again.origin == panda.origin
    train(again, tmp_path / "model", BRIEF, workers=1)
    assert scene_of(tmp_path / "model") == SceneConfig("panda")
    assert "arm panda" in refused("import", tmp_path / "both", file, export(dataset, tmp_path / f"iiwa.{kind}"))


def test_a_model_predicts_new_pushes_in_its_own_frames(dataset, episodes, tmp_path):
    fewer = import_logs(tmp_path / "data", [export(dataset, tmp_path / "all.npz")], LogFormat(frames=24)).load()
    model = Model.untrained(fewer, LearnerConfig(epochs=3)).fit(fewer)
    planned = model.predict_pushes(fewer.command, fewer.pose[0, 0], fewer.shapes.common)
    assert pose_error(fewer.shapes, planned.pose, model.roll_out(fewer).pose).max() < 1e-4
    assert pose_error(fewer.shapes, planned.pose, fewer.pose[:, :1]).max() > 0.01


@pytest.mark.parametrize(("frames", "seconds"), [(280, 2.3), (70, 1.2), (70, 2.3)])
def test_feedback_moves_on_for_as_long_as_the_pusher_does(episodes, frames, seconds):
    touching = episodes[episodes.outcome == "slide"][:8]
    time = np.tile(np.linspace(0, seconds, frames), (8, 1))
    long = replace(touching, time=time, pose=touching.pose[:, :1].repeat(frames, 1), joint_pos=None, joint_vel=None)
    predictor = FeedbackPredictor(is_paced=True)
    for network in predictor.networks.values():
        network.answer.bias.data[:-1:6] = 0.1  # a steady glide along the push
    moved = np.linalg.norm(np.diff(predictor.roll_out(long.opening()).pose[..., :3], axis=1), axis=-1) > 0
    is_pushing = (time[:, 1:] <= long.command[:, 5:]) & np.maximum.accumulate(moved, axis=1)
    assert is_pushing.sum() > 8 * frames / 5 and moved[is_pushing].all()


def test_a_start_from_one_shape_does_not_change_the_network_for_many(varied, model_folder, tmp_path, capsys):
    flags = ["--out", tmp_path, "--init", model_folder, "--epochs", 1, "--workers", 1]
    assert main(["train", str(varied.path), *map(str, flags)]) == 0
    printed, recorded = capsys.readouterr().out, json.loads((tmp_path / "config.json").read_text())
    assert recorded["architecture"] == Model.untrained(varied.load()).architecture
    assert "feedback" in recorded["architecture"] and recorded["architecture"] in printed
    assert "start from nothing" in printed


def test_a_start_from_many_shapes_says_how_to_compare(varied, episodes, tmp_path):
    train(varied.load()[:20], tmp_path / "shapes", BRIEF, workers=1)
    tuned = train(episodes[:20], tmp_path / "tuned", BRIEF, tmp_path / "shapes", workers=1)
    assert "feedback" in tuned.architecture and "would get direct rollouts" in tuned.inheritance
    assert Model.untrained(episodes, LearnerConfig(rollouts="feedback")).architecture == tuned.architecture


def test_the_papers_network_minimises_the_sse_that_is_reported(episodes):
    model = Model.untrained(episodes, LearnerConfig("paper", epochs=100)).fit(episodes)
    held = episodes[np.isin(fingerprints_of(episodes), model.memory.held_out)]
    reported = score_episodes(held, model.predict_next(held), "next", model.frame_normaliser)["sse"].mean()
    # The network's matrices are made rotations before they are scored, which only helps.
    assert 0.6 < reported / best_record(model.curves["paper"]).validation_loss <= 1.05
