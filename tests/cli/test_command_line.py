import subprocess
import sys

import pytest

from affordlab.cli.commands import COMMANDS
from affordlab.cli.main import main

NAMES = [*COMMANDS, "tools"]


@pytest.mark.parametrize("name", NAMES)
def test_help_has_an_example(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*name.split(), "--help"])
    assert f"Example: affordlab {name}" in capsys.readouterr().out


@pytest.mark.parametrize(("arguments", "status"), [(["--help"], 0), (["collect", "x", "--episods", "5"], 2)])
def test_help_and_typos_import_neither_torch_nor_pybullet(arguments, status, tmp_path):
    program = f"from affordlab.cli.main import main; main({arguments})"
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program], capture_output=True, text=True, cwd=tmp_path
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.returncode == status
    assert "tyro" in imported and not {"torch", "pybullet"} & imported


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("inspect absent", "absent does not exist"),
        ("inspect .", "not a dataset, model or run"),
        ("crossval absent --out run", "absent does not exist"),
        ("collect data --episodes 0", "--episodes is 0"),
        ("collect data --noise nan", "--noise is nan"),
        ("collect data --seed -1", "--seed is -1"),
        ("collect data --workers 0", "--workers is 0"),
        ("import data", "no log"),
        ("import data .", "Name the logs"),
        ("map default --out run", "default is a shipped tool model"),
        ("collect data --arm ur5", "iiwa, panda, xarm6, or a URDF"),
        ("tools generate data --instances 0", "--instances is 0"),
        ("tools train data --out model --steps 0", "--steps is 0"),
        ("tools imagine --task a.png b.png c.png --toolkit a.png b.png --out run", "3 tasks and 2 toolkits"),
        ("tools practise practised --scenario H --out practised", "the model to start from"),
        ("tools reach absent", "absent does not exist"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(arguments, cause, refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in refused(*arguments.split())
    assert not list(tmp_path.iterdir())
