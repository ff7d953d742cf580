import io
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from affordlab import LearnerConfig, SceneConfig, collect, crossval, evaluate, load_model, replay, train
from affordlab.cli.main import main
from affordlab.core.objects.polyflap import STANDARD_POLYFLAP
from affordlab.core.pose import corner_distance
from affordlab.datasets.features import frame_features
from affordlab.learners.dynamics.training import best_record

pytestmark = pytest.mark.usefixtures("blank_reports")

BRIEF = LearnerConfig(epochs=4)


@pytest.fixture(scope="module")
def run(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "crossval"
    crossval(dataset, folder, 3, BRIEF, workers=2, device="cpu")
    return folder


def test_the_metrics_follow_from_the_stored_predictions(run, dataset):
    predictions, metrics = pd.read_parquet(run / "predictions.parquet"), json.loads((run / "metrics.json").read_text())
    both = predictions.merge(pd.read_parquet(dataset.path / "frames"), on=["episode", "frame"])
    both["mm"] = 1000 * np.sqrt(sum((both[f"object_{axis}_x"] - both[f"object_{axis}_y"]) ** 2 for axis in "xyz"))
    assert len(both) == 2 * 120 * 70
    final, later = both.query("mode == 'rollout' and frame == 69"), both.query("mode == 'next' and frame > 0")
    assert metrics["rollout"]["model"]["final_position_mm"]["mean"] == pytest.approx(final["mm"].mean())
    assert metrics["next"]["model"]["mean_position_mm"]["by_fold"] == pytest.approx(later.groupby("fold")["mm"].mean())


def test_the_certainty_follows_from_the_stored_predictions(run, episodes):
    final = pd.read_parquet(run / "predictions.parquet").query("mode == 'rollout' and frame == 69")
    poses, touch = final.filter(like="object_").to_numpy(), episodes.outcome != "miss"
    inside = corner_distance(poses, episodes.pose[:, -1], STANDARD_POLYFLAP.corners) <= final["radius"]
    assert json.loads((run / "metrics.json").read_text())["certainty"]["coverage"] == pytest.approx(
        inside[touch].mean()
    )
    np.testing.assert_allclose(final.filter(regex="^p_").sum(axis=1), 1)


def test_neither_weights_nor_normalisation_saw_the_test_fold(run, episodes):
    fold_of = pd.read_parquet(run / "predictions.parquet").groupby("episode")["fold"].first().to_numpy()
    model = load_model(run / "folds/1")
    np.testing.assert_array_equal(model.has_seen(episodes), fold_of != 1)
    expected = frame_features(episodes[fold_of != 1], "all").mean(axis=(0, 1))
    np.testing.assert_allclose(model.frame_normaliser.mean, expected)


def test_the_report_is_self_contained(run):
    sources = re.findall(r'(?:src|href)="([^"]{0,14})', (run / "report.html").read_text())
    assert all(source.startswith("data:") for source in sources)
    assert sources.count("data:image/gif") == 6
    assert {path.stem for path in run.glob("figures/*.pdf") if path.read_bytes().startswith(b"%PDF")} == {
        "error_over_frames",
        "learning_curves",
        "confusion_matrix",
        "reliability",
    }


def test_a_lost_fold_alone_is_trained_again_with_the_same_result(run, dataset, tmp_path):
    resumed = shutil.copytree(run, tmp_path / "run")
    (resumed / "folds/2/model.safetensors").unlink()
    kept = (resumed / "folds/0/model.safetensors").stat().st_mtime_ns
    assert crossval(dataset, resumed, 3, BRIEF, workers=1, device="cpu") == json.loads(
        (run / "metrics.json").read_text()
    )
    assert (resumed / "folds/0/model.safetensors").stat().st_mtime_ns == kept


def test_other_settings_are_refused(run, dataset, model_folder, refused):
    assert "folds is 3 there and 4 now" in refused("crossval", dataset.path, "--out", run, "--epochs", 4, "--folds", 4)
    assert "command is crossval there" in refused("evaluate", model_folder, dataset.path, "--out", run)
    assert "already holds a run" in refused("train", dataset.path, "--out", run)
    flags = ["--init", model_folder, "--network", "paper"]
    assert "--network default" in refused("train", dataset.path, "--out", run.parent / "new", *flags)


def test_workers_do_not_change_a_model(dataset, model_folder, tmp_path):
    train(dataset, tmp_path, BRIEF, workers=2, device="cpu")
    assert (tmp_path / "model.safetensors").read_bytes() == (model_folder / "model.safetensors").read_bytes()


def test_init_starts_where_the_other_model_ended(dataset, model_folder, tmp_path):
    continued = train(dataset, tmp_path, LearnerConfig(epochs=1), init=model_folder, workers=1)
    ended = best_record(load_model(model_folder).curves["next"]).validation_loss
    assert continued.curves["next"][0].validation_loss == pytest.approx(ended, rel=1e-3)


def test_evaluation_leaves_out_what_the_model_was_trained_on(dataset_copy, model_folder, tmp_path):
    assert "training errors" in evaluate(model_folder, dataset_copy, tmp_path / "same")["summary"]
    assert evaluate(model_folder, collect(dataset_copy, 127, seed=1), tmp_path / "more")["episodes"] == 7
    assert load_model(model_folder).has_seen(collect(tmp_path / "calm", 3, SceneConfig(noise=0), seed=1).load()).all()


def test_inspect_summarises_each_kind_of_folder(dataset, model_folder, run, capsys):
    for folder, fact in ((dataset.path, "flip"), (model_folder, "Trained on 120"), (run, "constant velocity")):
        assert main(["inspect", str(folder)]) == 0
        assert fact in capsys.readouterr().out


def test_a_replay_moves_at_true_speed_and_overwrites_nothing(
    dataset, episodes, model_folder, tmp_path, refused, monkeypatch
):
    monkeypatch.setattr("affordlab.experiments.replaying._SIZE", (200, 150))
    out = tmp_path / "push.gif"
    replay(dataset, int(np.argmax(episodes.outcome == "flip")), out, model_folder)
    gif, frames, duration = Image.open(io.BytesIO(out.read_bytes())), [], 0
    for frame in range(gif.n_frames):
        gif.seek(frame)
        frames.append(np.array(gif.convert("RGB")))
        duration += gif.info["duration"]
    assert duration == 2300 + 1000
    assert (frames[0] != frames[-1]).mean() > 0.05
    assert "no episode 120" in refused("replay", dataset.path, "--episode", 120, "--out", out)
    assert "already holds" in refused("replay", dataset.path, "--episode", 0, "--out", out)
