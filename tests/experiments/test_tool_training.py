import json
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import chain, count, islice

import pandas as pd
import pytest
import torch

import affordlab
from affordlab import ToolLearnerConfig, train_tools
from affordlab.analysis.tools import validation
from affordlab.cli.main import main
from affordlab.core.reaching import controls
from affordlab.experiments.tools import training
from affordlab.learners.imagination import (
    ascent,
    careful,
    compact,
    segmentation,
    shapes,
    short_schedule,
    tasmon,
    warm_start,
)
from affordlab.learners.imagination import training as training_loop
from affordlab.learners.imagination.storage import practised_families
from affordlab.learners.weights import read_tensors

QUICK = ToolLearnerConfig(pretraining_steps=12, steps=4)
ONE_CORE = {"workers": 1, "device": "cpu"}
# Narrow networks make steps quick and checkpoints small. No shipped model opens with these.
SMALL = [
    (shapes, "_HIDDEN", 8),
    (segmentation, "_WIDTHS", (4, 4, 4)),
    (training_loop, "_VALIDATIONS", 4),
    (compact, "_COLLAGE_BATCH", 2),
    (compact, "_TASK_BATCH", 4),
    (compact, "_TOOL_BATCH", 8),
    (validation, "_QUICK_VALIDATION", 2),
]


def set_all(monkeypatch, settings):
    for module, name, value in settings:
        monkeypatch.setattr(module, name, value)


@pytest.fixture
def small(monkeypatch):
    set_all(monkeypatch, SMALL)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return affordlab.generate_tools(tmp_path_factory.mktemp("data") / "reaching", 104, seed=2, workers=1)


@pytest.fixture(scope="module")
def small_model(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    with pytest.MonkeyPatch.context() as patch:
        set_all(patch, SMALL)
        train_tools(data, folder, QUICK, **ONE_CORE)
    return folder


@pytest.fixture
def trained(small_model, small):
    return small_model


def weights(folder, file="model.safetensors"):
    return (folder / file).read_bytes()


def breaking(monkeypatch, method, call, fault):
    """Makes one call of a loss go wrong."""
    original = getattr(compact.CompactTasMON, method)
    calls = count(1)

    def broken(*arguments):
        losses = original(*arguments)
        return fault(losses) if next(calls) == call else losses

    monkeypatch.setattr(compact.CompactTasMON, method, broken)


@pytest.mark.parametrize(("method", "call"), [("_vae_losses", 1), ("_vae_losses", 5), ("_predictor_losses", 3)])
def test_an_interrupted_run_resumes_to_the_same_weights(method, call, data, trained, tmp_path, monkeypatch):
    breaking(monkeypatch, method, call, lambda _: sys.exit())
    with pytest.raises(SystemExit):
        train_tools(data, tmp_path, QUICK, **ONE_CORE)
    train_tools(data, tmp_path, QUICK, **ONE_CORE)
    assert weights(tmp_path) == weights(trained) and not (tmp_path / "checkpoint.safetensors").exists()
    assert weights(tmp_path, "config.json") == weights(trained, "config.json")


def test_the_short_schedule_is_the_default_and_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    for module, name in ((short_schedule, "TOOLKITS"), (short_schedule, "TRIPLETS"), (warm_start, "BATCH")):
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(training, "validation_scores", lambda *_: {"TU": 0})
    learner = ToolLearnerConfig("paper", pretraining_steps=2, steps=2)
    train_tools(data, tmp_path / "whole", learner, **ONE_CORE)
    with monkeypatch.context() as patch:
        patch.setattr(training, "with_progress", lambda steps, *_: chain(islice(steps, 3), iter(sys.exit, 0)))
        with pytest.raises(SystemExit):
            train_tools(data, tmp_path / "resumed", learner, **ONE_CORE)
    train_tools(data, tmp_path / "resumed", learner, **ONE_CORE)
    assert weights(tmp_path / "resumed") == weights(tmp_path / "whole")
    with pytest.raises(affordlab.AffordlabError, match="schedule is short there"):
        train_tools(data, tmp_path / "whole", replace(learner, schedule="paper"), **ONE_CORE)


def test_nan_stops_training_and_keeps_the_last_good_checkpoint(data, small, tmp_path, monkeypatch, refused):
    breaking(monkeypatch, "_predictor_losses", 3, lambda losses: {"task": losses["task"] * torch.nan})
    brief = "--pretraining-steps", 12, "--steps", 4, "--workers", 1
    message = refused("tools", "train", data.path, "--out", tmp_path, *brief)
    assert "turned nan at step 3" in message
    assert read_tensors(tmp_path / "checkpoint.safetensors")[1]["taken"] == 14
    assert all(tensor.isfinite().all() for tensor in affordlab.load_tool_model(tmp_path).parameters())


def test_the_weights_kept_are_those_of_the_best_validation(data, small, tmp_path, monkeypatch):
    scores = iter([50, 90, 70, 60])
    seen = []

    def validate(_, network, chooses):
        if not chooses:
            return {}
        seen.append(next(network.predictor.parameters()).clone())
        return {"TU": next(scores)}

    monkeypatch.setattr(training, "validation_scores", validate)
    kept = next(train_tools(data, tmp_path, QUICK, **ONE_CORE).predictor.parameters())
    assert [torch.equal(kept, each) for each in seen] == [False, True, False, False]


def test_init_shares_a_pretraining_and_frozen_keeps_it(data, trained, tmp_path):
    train_tools(data, tmp_path / "again", ToolLearnerConfig(steps=4), trained, **ONE_CORE)
    assert weights(tmp_path / "again") == weights(trained)
    frozen = train_tools(data, tmp_path / "frozen", ToolLearnerConfig(frozen=True, steps=4), trained, **ONE_CORE)
    pretrained = read_tensors(trained / "pretrained.safetensors")[0]
    for network, same in ((frozen, True), (affordlab.load_tool_model(trained), False)):
        assert all(torch.equal(t, pretrained[name]) for name, t in network.backbone.state_dict().items()) == same


def test_a_practised_models_pretraining_is_not_forgotten(data, tmp_path):
    train_tools(data, tmp_path, ToolLearnerConfig(steps=1), "practised", **ONE_CORE)
    assert practised_families(tmp_path) == ["H"]


def test_it_learns_from_triplets_alone_and_needs_no_simulator(data, trained, tmp_path):
    settings = [(module.__name__, name, value) for module, name, value in SMALL]
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["pybullet", "shapely", "ikpy", "trimesh", "tyro", "numba"]))
import affordlab, pyarrow as pa, pyarrow.parquet as pq, importlib, pathlib
for module, name, value in {settings}:
    setattr(importlib.import_module(module), name, value)
for shard in pathlib.Path("data/instances").iterdir():
    table = pq.read_table(shard)
    if shard.name.startswith("test"):
        shard.unlink()
    elif shard.name.startswith("train"):
        kept = ["split", "scenario", "task_number", "task", "toolkit", "feasible"]
        pq.write_table(pa.Table.from_pylist(table.select(kept).to_pylist(), table.schema), shard)
affordlab.train_tools("data", "model", affordlab.{QUICK!r}, **{ONE_CORE})
"""
    shutil.copytree(data.path, tmp_path / "data")
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert weights(tmp_path / "model") == weights(trained)


def test_mistakes(data, trained, model_folder, tmp_path, refused, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    train = "tools", "train", data.path, "--out"
    assert "finds no GPU" in refused(*train, tmp_path / "new", "--device", "cuda")
    assert "--network default" in refused(*train, tmp_path / "new", "--network", "paper", "--init", trained)
    assert "but a tool model is needed" in refused(*train, tmp_path / "new", "--init", model_folder)
    assert "Pass --network paper" in refused(*train, tmp_path / "new", "--schedule", "short")
    assert "steps is 4 there" in refused(*train, trained, "--pretraining-steps", 12)
    assert not list(tmp_path.iterdir())
    damaged = shutil.copytree(trained, tmp_path / "damaged") / "model.safetensors"
    damaged.write_bytes(damaged.read_bytes()[:-4] + b"rot!")
    assert f"{damaged} is damaged" in refused("inspect", damaged.parent)


def test_evaluating_both_kinds_of_model(data, tmp_path, monkeypatch, capsys):
    set_all(
        monkeypatch, [(tasmon, "BATCH", 2), (ascent, "STEPS", 5), (careful, "STEPS", 5), (controls, "CATALOGUE", 10)]
    )
    brief = ToolLearnerConfig("paper", pretraining_steps=1, steps=1)
    train_tools(data, tmp_path / "=<paper>", replace(brief, schedule="paper"), **ONE_CORE)
    # As in version 0.1.0, that folder names no schedule, and a command that names none takes it for its own.
    assert "schedule" not in json.loads(weights(tmp_path / "=<paper>", "config.json"))["config"]
    train_tools(data, tmp_path / "=<paper>", brief, **ONE_CORE)
    run = tmp_path / "run"
    command = ["tools", "evaluate", str(data.path), "default", str(tmp_path / "=<paper>"), "--out", str(run)]
    assert main([*command, "--workers", "1", "--candidates", "2"]) == 0
    assert "published TasMON" in capsys.readouterr().out
    table = pd.read_csv(run / "table.csv")
    assert list(table.columns) == ["scenario", "method", "metric", "value", "n"]
    assert set(table.scenario) == set("ABCDEFGH")
    snug = {"default", "'=<paper>", "best constant tool", "default, random walk", "default, best of 2"}
    assert snug <= set(table.method[table.metric == "snug"])
    scores = table.set_index(["method", "metric", "scenario"]).value.sort_index()
    assert scores["default", "TD"].min() > 90 > scores["'=<paper>", "TD"].max()
    assert (scores["default, best of 2", "TI-Infeasible"] >= scores["default", "TI-Infeasible"]).all()
    assert scores["published TasMON", "TU", "F"] == 36.5
    imagined = pd.read_parquet(run / "imagined.parquet").query("model == 'default' and metric == 'TI-Infeasible'")
    assert (100 * imagined.groupby("scenario").passes.mean() == scores["default", "TI-Infeasible"]).all()
    assert "=&lt;paper&gt;: changing" in (run / "report.html").read_text() and (run / "figures/slots_1.pdf").exists()

    before = (run / "table.csv").read_bytes()
    (run / "parts/0-D.json").unlink()
    assert "apart" not in (run / "report.html").read_text()
    description = tmp_path / "=<paper>/config.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"inherited": ["H"]}))
    assert main([*command, "--workers", "1", "--candidates", "2"]) == 0 and (run / "table.csv").read_bytes() == before
    assert "Set =&lt;paper&gt; apart: in practice on H" in (run / "report.html").read_text()
    assert affordlab.report([run], tmp_path / "report")["runs"][run.as_posix()] == json.loads(
        (run / "metrics.json").read_text()
    )
