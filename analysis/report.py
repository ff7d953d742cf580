"""One self-contained HTML page, with each of its plots again as a PDF."""

import base64
import io
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib
from matplotlib.figure import Figure

from ..datasets.folder import write_atomically
from .tables import Table

_SAVING = threading.Lock()  # matplotlib's settings belong to all threads


class Film(NamedTuple):
    caption: str
    gif: bytes


class Section(NamedTuple):
    """A heading of the page, and what stands under it. Each plot comes with the name of its PDF."""

    title: str
    text: str
    tables: Sequence[Table] = ()
    plots: Sequence[tuple[str, Figure]] = ()
    films: Sequence[Film] = ()


def write_report(folder: Path, title: str, summary: str, sections: Sequence[Section]) -> None:
    """Write `report.html` and `figures/*.pdf` into the folder."""
    for section in sections:
        for name, figure in section.plots:
            write_atomically(folder / "figures" / f"{name}.pdf", _saved(figure, "pdf", {"CreationDate": None}))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["svg"] = lambda figure: _saved(figure, "svg", {"Date": None})
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    write_atomically(folder / "report.html", template.render(title=title, summary=summary, sections=sections))


def _saved(figure: Figure, kind: str, metadata: dict[str, None]) -> bytes:
    content = io.BytesIO()
    # Journals refuse Type 3 fonts. The salt and the absent date make the same run give the same bytes.
    with _SAVING, matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "affordlab"}):
        figure.savefig(content, format=kind, metadata=metadata)
    return content.getvalue()
