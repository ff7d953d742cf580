"""The run folder that `tools imagine` writes and `tools reach` adds to."""

from collections import Counter
from pathlib import Path
from typing import Any

from ...analysis.report import Film, Section
from ...analysis.tools.tables import describe_source, imagined_table
from ...datasets.folder import Metrics, read_json
from ..runtime.run_folder import RunFolder

TASK, RESULT, IMAGINATION_FILM = "task.toml", "result.json", "imagination.gif"
REACH, REACH_FILM = "reach.json", "reach.gif"
_MOST_FILMED = 24


def finished_tasks(run: Path) -> list[Path]:
    return sorted(path.parent for path in run.glob(f"*/{RESULT}"))


def finish_run(run: RunFolder) -> Metrics:
    """Write the metrics and the report of all the tasks that the folder holds."""
    tools, films = {}, []
    for number, folder in enumerate(finished_tasks(run.path)):
        tools[folder.name] = read_json(folder / RESULT)
        tools[folder.name] |= {"reach": read_json(folder / REACH)} if (folder / REACH).exists() else {}
        for name, what in ((IMAGINATION_FILM, describe_source(tools[folder.name])), (REACH_FILM, "in the arm's hand")):
            if number < _MOST_FILMED and (folder / name).exists():
                films.append(Film(f"{folder.name}: {what}", (folder / name).read_bytes()))
    summary = _summary(list(tools.values()))
    if tried := [own["reach"]["succeeded"] for own in tools.values() if own.get("reach", {}).get("tried")]:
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
    if without := sum(result["longest_chord"] is None for result in results):
        summary += f". No tool was found for {without}"
    return summary + "."
