"""Ctrl-C and closed pipes. Each signal is sent from the very place under test, so no test depends on timing."""

import os
import signal
import subprocess
import sys

import pytest

from affordlab.cli.commands import COMMANDS

PROGRAM = "import sys; from affordlab.cli.main import main; sys.exit(main())"
INTERRUPTED = "affordlab: Interrupted. Finished work is kept; repeat the command to resume.\n"


def run(arguments, folder, prelude="", **options):
    """`prelude` runs as every Python process starts, workers too. The command has a process group of its own."""
    (folder / "sitecustomize.py").write_text(f"import os, signal, sys, time\n{prelude}")
    search_path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": search_path, "PYTHONUNBUFFERED": ""}
    return subprocess.run(
        [sys.executable, "-c", PROGRAM, *arguments],
        cwd=folder,
        env=environment,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
    )


def test_ctrl_c_is_quiet_in_a_library_that_would_blame_its_installation(tmp_path):
    prelude = """
def interrupt(event, about):
    if event == "exec" and getattr(about[0], "co_filename", "").endswith("tyro/__init__.py"):
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("reinstall me") from None
sys.addaudithook(interrupt)
"""
    result = run(["collect", "data", "--workers", "1"], tmp_path, prelude)
    assert (result.returncode, result.stderr) == (130, INTERRUPTED)
    assert not (tmp_path / "data/frames/000009.parquet").exists()


def test_ctrl_c_is_quiet_while_workers_start(tmp_path):
    prelude = """
if "LokyProcess-1" in sys.orig_argv:
    os.killpg(0, signal.SIGINT)  # as a terminal does
"""
    result = run(["collect", "data", "--workers", "2"], tmp_path, prelude)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", INTERRUPTED)


@pytest.mark.parametrize("command", ["--help", "--version", "inspect DATA"])
def test_output_into_a_closed_pipe_is_quiet(command, dataset, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    result = run([dataset.path if word == "DATA" else word for word in command.split()], tmp_path, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


def test_a_broken_pipe_that_is_not_the_output_is_reported(refused, monkeypatch):
    def fail(**_):
        raise BrokenPipeError(32, "Broken pipe")

    monkeypatch.setitem(COMMANDS, "demo", COMMANDS["demo"]._replace(run=fail))
    assert "Broken pipe" in refused("demo")
