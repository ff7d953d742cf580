"""`tools check`: whether a user's tool reaches a user's target."""

from pathlib import Path

from ...analysis.tools.overlays import changing, draw_task
from ...core.arguments import checked
from ...core.errors import AffordlabError
from ...core.reaching import Placement
from ...datasets.folder import write_new
from ...datasets.instances import to_png
from ...sim.reaching.applicability import pose_to_show
from ...sim.reaching.outlines import read_outline
from .task_input import read_task_or_picture


@checked
def check_tool(task: str | Path, tool: str | Path, out: str | Path | None = None) -> Placement | None:
    """The tool's working pose with the most clearance, or None if it does not reach.

    Args:
        task: a TOML file or a picture.
        tool: a WKT file with one POLYGON, in metres.
        out: a PNG file in which to draw the tool over the task.
    """
    if out is not None and Path(out).suffix.lower() != ".png":
        raise AffordlabError(f"--out is {out}, but must be a file that ends in .png.")
    geometry = read_task_or_picture(Path(task))
    outline = read_outline(Path(tool))
    pose, works = pose_to_show(geometry, outline)
    if out is not None:
        write_new(Path(out), to_png(changing(draw_task(geometry), [outline], pose, works)[0]))
    return pose if works else None
