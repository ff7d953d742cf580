import ast
import graphlib
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.util import resolve_name
from pathlib import Path

import pytest

import affordlab

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = list(PROJECT["tool"]["setuptools"]["package-dir"].values())
MAY_IMPORT = {
    "core": set(),
    "robots": {"core"},
    "datasets": {"core"},
    "sim": {"datasets", "robots", "core"},
    "envs": {"experiments", "sim", "robots", "core"},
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


def imports_that_run(node):
    """The import statements below a node, those inside functions too, but none that only a type checker reads."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING")
    for child in node.orelse if is_for_types else ast.iter_child_nodes(node):
        yield from imports_that_run(child)


def source_files():
    """By the name of their module."""
    files = {}
    for package, folder in PROJECT["tool"]["setuptools"]["package-dir"].items():
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            files[".".join([package, *parts]).removesuffix(".__init__")] = path
    return files


def modules_imported_by(module, files):
    path = files[module]
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in imports_that_run(ast.parse(path.read_text())):
        for alias in node.names:
            if isinstance(node, ast.Import):
                yield alias.name
                continue
            parent = resolve_name("." * node.level + (node.module or ""), package)
            child = f"{parent}.{alias.name}"
            yield child if child in files else parent


def test_no_modules_import_each_other_in_a_circle():
    files = source_files()
    graph = {module: set(modules_imported_by(module, files)) for module in files}
    assert "affordlab.cli.parsing" in graph["affordlab.cli.main"]  # an import inside a function
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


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


def test_the_manuals_python_runs(manual_snippets, run_script, blank_reports, capsys):
    run_script(manual_snippets)
    assert "flip" in capsys.readouterr().out
