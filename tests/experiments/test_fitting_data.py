"""A model meets data of another rate, arm or shape: it is right, or refuses by name."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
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
from affordlab.core.objects.batches import pose_error
from affordlab.datasets.sources import fingerprints_of
from affordlab.experiments.scenes import scene_of
from affordlab.learners.dynamics.training import best_record

BRIEF = LearnerConfig(epochs=1)


@pytest.fixture(scope="module")
def panda(tmp_path_factory):
    return collect(tmp_path_factory.mktemp("panda"), 6, SceneConfig("panda"), workers=1)


def test_rollouts_take_any_frames_and_next_frames_only_their_own(model_folder, episodes, tmp_path, blank_reports):
    model = load_model(model_folder)
    by_frame = ("time", "pose", "tip", "joint_pos", "joint_vel")
    thinned = replace(episodes[:20], **{name: getattr(episodes, name)[:20, ::3] for name in by_frame})
    same_frames = model.roll_out(episodes[:20]).pose[:, ::3]
    assert pose_error(thinned.shapes, model.roll_out(thinned).pose, same_frames).max() < 1e-6
    with pytest.raises(AffordlabError, match="frame rate: 30 Hz for the model, 10 Hz in the data"):
        model.predict_next(thinned)
    metrics = evaluate(model_folder, thinned, tmp_path)
    assert "next" not in metrics and "10 Hz in the data" in metrics["summary"]


def test_the_papers_network_refuses_another_frame_rate(episodes):
    model = Model.untrained(episodes, LearnerConfig("paper"))
    slow = replace(episodes, time=2 * episodes.time)
    with pytest.raises(AffordlabError, match="15 Hz in 40 of the episodes"):
        model.roll_out(Episodes.concatenate([slow[:40], episodes[40:]]))


def test_another_arm_is_refused_where_its_joints_are_read(model_folder, panda, tmp_path, blank_reports):
    metrics = evaluate(model_folder, panda, tmp_path / "run")
    assert "next" not in metrics and "arm: iiwa for the model, panda in the data" in metrics["summary"]
    model = load_model(model_folder)
    with pytest.raises(AffordlabError, match="panda"):
        model.predict_next(panda.load())
    assert model.roll_out(panda.load()).familiar.all()
    tuned = train(panda, tmp_path / "model", BRIEF, model_folder, workers=1)
    assert np.isfinite(tuned.predict_next(panda.load()).pose).all()


def test_a_model_that_needs_shapes_refuses_data_without(dataset, tmp_path, refused):
    log = pd.read_parquet(dataset.path / "frames").query("episode < 5").filter(regex="^(episode|time|object_|tip_)")
    log.to_csv(tmp_path / "log.csv", index=False)
    logs = import_logs(tmp_path / "logs", [tmp_path / "log.csv"])
    assert "import --objects" in refused("evaluate", "general", logs.path, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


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


def test_a_start_from_general_keeps_its_skill_and_says_how_to_compare(episodes, general, tmp_path):
    tuned = train(episodes[:20], tmp_path / "tuned", BRIEF, "general", workers=1)
    assert tuned.architecture == general.architecture
    assert f"would get {Model.untrained(episodes).architecture}" in tuned.inheritance
    assert json.loads((tmp_path / "tuned/config.json").read_text())["architecture"] == tuned.architecture
    test = episodes[20:]
    errors = pose_error(test.shapes, tuned.roll_out(test).pose, test.pose)
    assert errors.mean() < 0.35 * pose_error(test.shapes, test.pose[:, :1], test.pose).mean()
    with pytest.raises(AffordlabError, match="--hidden is 8, but --init has"):
        train(episodes[:20], tmp_path / "other", LearnerConfig(hidden=8), "general")


def test_the_papers_network_minimises_the_sse_that_is_reported(episodes):
    model = Model.untrained(episodes, LearnerConfig("paper", epochs=100)).fit(episodes)
    held = episodes[np.isin(fingerprints_of(episodes), model.memory.held_out)]
    reported = score_episodes(held, model.predict_next(held), "next", model.frame_normaliser)["sse"].mean()
    # The network's matrices are made rotations before they are scored, which only helps.
    assert 0.6 < reported / best_record(model.curves["paper"]).validation_loss <= 1.05
