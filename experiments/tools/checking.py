"""`tools check`: whether a user's tool reaches a user's target."""

from pathlib import Path

from ...analysis.tools.overlays import changing, draw_task
from ...core.errors import AffordlabError
from ...core.reaching.applicability import pose_to_show
from ...core.reaching.outlines import read_outline
from ...core.reaching.task import Placement
from ...datasets.folder import write_new
from ...datasets.instances import to_png
from ...datasets.task_input import read_task_or_picture
from ..configs.tools import CheckToolJob
from ..runtime.jobs import takes_fields_of


@takes_fields_of(CheckToolJob)
def check_tool(job: CheckToolJob) -> Placement | None:
    """The tool's working pose with the most clearance, or None if it does not reach.

    Args:
        task: a TOML file or a picture.
        tool: a WKT file with one POLYGON, in metres.
        out: a PNG file in which to draw the tool over the task.
    """
    if job.out is not None and Path(job.out).suffix.lower() != ".png":
        raise AffordlabError(f"--out is {job.out}, but must be a file that ends in .png.")
    task = read_task_or_picture(Path(job.task))
    outline = read_outline(Path(job.tool))
    pose, works = pose_to_show(task, outline)
    if job.out is not None:
        write_new(Path(job.out), to_png(changing(draw_task(task), [outline], pose, works)[0]))
    return pose if works else None
