"""The run folder that `tools imagine` writes and `tools reach` adds to."""

from collections import Counter
from pathlib import Path
from typing import Any

from ...analysis.report import Film, Section
from ...analysis.tools.tables import describe_source, imagined_table
from ...datasets.folder import Metrics, read_json
from ..runtime.run_folder import RunFolder

TASK = "task.toml"
RESULT = "result.json"
IMAGINATION_FILM = "imagination.gif"
REACH = "reach.json"
REACH_FILM = "reach.gif"
_MOST_FILMED = 24


def finished_tasks(run: Path) -> list[Path]:
    """The folders of the tasks that have a result."""
    return sorted(path.parent for path in run.glob(f"*/{RESULT}"))


def finish_run(run: RunFolder) -> Metrics:
    """Write the metrics and the report of all the tasks that the folder holds."""
    tools = {}
    films = []
    for number, folder in enumerate(finished_tasks(run.path)):
        result = read_json(folder / RESULT)
        if (folder / REACH).exists():
            result["reach"] = read_json(folder / REACH)
        tools[folder.name] = result
        for name, caption in ((IMAGINATION_FILM, describe_source(result)), (REACH_FILM, "in the arm's hand")):
            if number < _MOST_FILMED and (folder / name).exists():
                films.append(Film(f"{folder.name}: {caption}", (folder / name).read_bytes()))
    summary = _summary(list(tools.values()))
    tried = [result["reach"]["succeeded"] for result in tools.values() if result.get("reach", {}).get("tried")]
    if tried:
        summary += f" In the arm's hand, {sum(tried)} of {len(tried)} succeed."
    text = "A yellow tool passes the geometric check, and an orange one fails it. "
    text += f"Films are of the first {_MOST_FILMED} tasks at most."
    sections = [Section("Tasks", text, [imagined_table(tools)], films=films)]
    return run.finish(f"Tools: {run.name}", {"summary": summary, "tools": tools}, sections)


def _summary(results: list[dict[str, Any]]) -> str:
    sources = Counter(describe_source(result) for result in results if result["passes_check"])
    summary = f"Tasks with a tool that passes the check: {sources.total()} of {len(results)}"
    if sources:
        summary += f" ({', '.join(f'{count} {source}' for source, count in sources.most_common())})"
    without = sum(result["longest_chord"] is None for result in results)
    if without:
        summary += f". No tool was found for {without}"
    return summary + "."
