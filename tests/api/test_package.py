import ast
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import affordlab

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = list(PROJECT["tool"]["setuptools"]["package-dir"].values())
MAY_IMPORT = {
    "core": set(),
    "robots": {"core"},
    "datasets": {"core"},
    "sim": {"datasets", "robots", "core"},
    "envs": {"sim", "robots", "core"},
    "learners": {"datasets", "core"},
    "analysis": {"learners", "datasets", "core"},
    "experiments": {"analysis", "learners", "sim", "datasets", "robots", "core"},
}


def test_every_documented_name_resolves():
    assert affordlab.__version__ == PROJECT["project"]["version"]
    guide = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for name in set(dir(affordlab)) - {"__version__"}:
        assert getattr(affordlab, name).__name__ == name
        assert name in guide


def test_imports_point_only_down():
    for folder, allowed in MAY_IMPORT.items():
        for path in (ROOT / folder).rglob("*.py"):
            depth = len(path.relative_to(ROOT).parts)
            nodes = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
            assert {node.module.split(".")[0] for node in nodes if node.level == depth} <= allowed, path


def test_training_needs_no_simulator(dataset, tmp_path):
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["pybullet", "shapely", "ikpy", "trimesh", "tyro"]))
import affordlab
affordlab.train({str(dataset.path)!r}, "model", affordlab.LearnerConfig(epochs=1), workers=1)
affordlab.crossval, affordlab.evaluate
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "model/model.safetensors").exists()


def test_the_wheel_holds_every_source_file(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    sources = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert {"affordlab/" + name.removeprefix("api/") for name in sources} <= set(zipfile.ZipFile(wheel).namelist())


def test_the_manuals_python_runs(tmp_path):
    pages = "".join((ROOT / "docs" / name).read_text() for name in ("api.md", "arms.md", "affordances.md", "tools.md"))
    program = "\n".join(re.findall(r"```python\n(.*?)```", pages, re.DOTALL))
    (tmp_path / "guide.py").write_text(program)
    result = subprocess.run([sys.executable, "guide.py"], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert "flip" in result.stdout
