"""The commands and the Python of a release's manual still work, as it gives them."""

import ast
import re
from pathlib import Path

MANUAL = Path(__file__).with_name("version-1-manual.md").read_text()


def scripts_in(text):
    """Lists of snippets. One that imports affordlab begins a script, and any other continues the last."""
    scripts = []
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if "import affordlab" in snippet:
            scripts.append([])
        scripts[-1].append(snippet)
    return scripts


def without_comments(snippet):
    return ast.unparse(ast.parse(snippet))


def test_every_command_parses(parses):
    lines = re.findall(r"^affordlab (.*)", MANUAL.replace("\\\n", ""), re.MULTILINE)
    assert len(lines) > 30
    for line in lines:
        assert parses(line), line


def test_the_python_that_todays_manual_has_changed_or_dropped_runs(manual_snippets, run_script, blank_reports):
    """test_the_manuals_python_runs has the rest. An unchanged snippet runs here only if a changed one follows it."""
    current = set(map(without_comments, manual_snippets))
    scripts = scripts_in(MANUAL)
    assert sum(map(len, scripts)) == 12
    for script in scripts:
        while script and without_comments(script[-1]) in current:
            script.pop()
        run_script(script)
