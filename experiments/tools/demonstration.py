"""The demo's second act: no stick gets round the corner, so the shipped model imagines a tool that does."""

from pathlib import Path
from typing import Any

from ...core.reaching.task import Placement, box_outline
from ...datasets.folder import write_new
from ...datasets.instances import to_png
from ...learners.config import Device
from ...sim.reaching.photographs import photograph_toolkit
from ...sim.studio import Studio
from .imagining import imagine_tools
from .reaching import reach_with_tools

_TASK = b'unit = "cm"\ntarget = [7, 20]\nobstacles = [[-32, 10, -5, 16], [0.5, 10, 32, 16]]\n'
_STICKS = (
    ((0, 0, 0.04, 0.16), Placement(False, 0.5, -0.12, 0.1)),
    ((0, 0, 0.05, 0.22), Placement(False, -0.9, 0, 0.3)),
)
_COLOURS = ((240, 90, 160), (80, 210, 230))


def demonstrate_tools(out: Path, seed: int, device: Device) -> dict[str, Any]:
    """Write `corner.toml`, `toolkit.png` and the run `tools/` into `out`."""
    with Studio() as world:
        toolkit, _ = photograph_toolkit(world, [pose.apply(box_outline(box)) for box, pose in _STICKS], _COLOURS)
    write_new(out / "corner.toml", _TASK)
    write_new(out / "toolkit.png", to_png(toolkit))
    # One shot, so that the tool shown is the model's own, with no help from the check.
    imagine_tools([out / "corner.toml"], [out / "toolkit.png"], out / "tools", candidates=1, seed=seed, device=device)
    return reach_with_tools(out / "tools", workers=1)
