"""`tools check`: whether a user's tool reaches a user's target."""

from pathlib import Path

from ...analysis.tools.overlays import changing
from ...core.errors import AffordlabError
from ...core.reaching import Placement
from ...datasets.folder import write_new
from ...datasets.instances import to_png
from ...sim.reaching.applicability import pose_to_show
from ...sim.reaching.outlines import read_outline
from ...sim.reaching.photographs import photograph_task
from ...sim.reaching.task_file import read_task
from ...sim.world import World


def check_tool(task: str | Path, tool: str | Path, out: str | Path | None = None) -> Placement | None:
    """The working pose of the outline in a WKT file for the task in a TOML file, or None. `out` gets a picture."""
    if out is not None and Path(out).suffix.lower() != ".png":
        raise AffordlabError(f"--out is {out}, but must be a file that ends in .png.")
    geometry, outline = read_task(task), read_outline(Path(tool))
    pose, works = pose_to_show(geometry, outline)
    if out is not None:
        with World() as world:
            write_new(Path(out), to_png(changing(photograph_task(world, geometry), [outline], pose, works)[0]))
    return pose if works else None
