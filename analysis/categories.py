"""An extracted machine, drawn and exported, and how its categories compare with the outcomes."""

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import adjusted_mutual_info_score

from ..core.episodes import Episodes
from ..core.outcome import OUTCOMES
from ..datasets.folder import Metrics
from ..learners.automata.description import MachineDescription
from ..learners.automata.machine import MachineRecord, StateRecord
from .animation import sketch
from .plots import OUTCOME_COLOURS, panels, with_outcome_legend
from .report import Film, Section
from .schema import CategoryMetrics
from .tables import Table, category_tables

_FILM_SIZE = (280, 210)
_MOST_FILMS = 24

# The drawing, whose states lie on a circle of radius 1.
_LEAST_DRAWN = 0.1  # share of the steps out of a state
_LARGEST_PIE = 0.13  # radius
_NODE_POINTS = 390  # the diameter at which arrows stop short of a pie of radius 1
_ARC = "arc3,rad=0.15"  # so that the arrows there and back stay apart


def category_metrics(categories: np.ndarray, by_k_means: np.ndarray, outcome: np.ndarray | None) -> CategoryMetrics:
    """Count the pushes in each category, and compare the categories with the outcomes.

    Args:
        categories: (N,), each push's last state in the machine.
        by_k_means: (N,), its cluster by k-means, as a baseline.
        outcome: (N,), if known.
    """
    members = {str(category): categories == category for category in np.unique(categories)}
    metrics = CategoryMetrics(pushes={category: int(is_member.sum()) for category, is_member in members.items()})
    if outcome is not None:
        metrics["outcomes"] = {category: _count(outcome[is_member]) for category, is_member in members.items()}
        metrics["adjusted_mutual_information"] = {
            "machine": float(adjusted_mutual_info_score(outcome, categories)),
            "k-means": float(adjusted_mutual_info_score(outcome, by_k_means)),
        }
    return metrics


def to_dot(machine: MachineRecord) -> str:
    """The machine for Graphviz. A state shows its commonest output, and is ringed twice if pushes end there."""
    lines = ["digraph machine {", "  rankdir=LR;"]
    for state in machine["states"]:
        label = f"{state['state']}\\noutput {np.argmax(state['outputs'])}"
        shape = "doublecircle" if state["last"] else "circle"
        lines.append(f'  {state["state"]} [label="{label}", shape={shape}];')
    for edge in machine["transitions"]:
        lines.append(f'  {edge["from"]} -> {edge["to"]} [label="input {edge["input"]}: {edge["probability"]:.2g}"];')
    return "\n".join([*lines, "}\n"])


def category_sections(metrics: Metrics, machine: MachineDescription, pushes: Episodes) -> list[Section]:
    """The report on a machine of these `pushes`. The metrics hold those of `category_metrics` under "categories"."""
    categories: CategoryMetrics = metrics["categories"]
    most_visited = sorted(machine["states"], key=lambda state: -state["visits"])[:_MOST_FILMS]
    films = [_example_film(state, pushes) for state in machine["states"] if state in most_visited]
    return [
        Section(
            "The machine",
            "An arrow gives its share of the steps that leave a state, over all inputs; those under "
            f"{_LEAST_DRAWN:.0%} are left out. A pie shows the outcomes of the pushes "
            "that end there, which the extraction never saw. machine.json and machine.dot have every transition.",
            plots=[("machine", _drawing(machine, categories.get("outcomes", {})))],
        ),
        Section("Categories", "A push's category is its last state.", category_tables(categories)),
        Section("A push for each state", "The nearest to the state's mean.", films=films),
        Section("Symbols", "From k-means. Rotations are times the object's radius.", _symbol_tables(machine)),
    ]


def _count(outcomes: np.ndarray) -> dict[str, int]:
    return {name: int((outcomes == name).sum()) for name in OUTCOMES}


def _example_film(state: StateRecord, pushes: Episodes) -> Film:
    assert "example" in state
    example = state["example"]
    caption = f"State {state['state']}: episode {example['episode']} is in it at frame {example['frame']}."
    return Film(caption, sketch(pushes[pushes.ids == example["episode"]], None, _FILM_SIZE))


def _graph(machine: MachineRecord) -> nx.DiGraph:
    """An edge's "share" is that of all steps from its state to another, whatever their input."""
    size = len(machine["states"])
    steps = np.zeros((size, size))
    for transition in machine["transitions"]:
        steps[transition["from"], transition["to"]] += transition["count"]
    np.fill_diagonal(steps, 0)
    shares = steps / np.maximum(steps.sum(axis=1, keepdims=True), 1)
    graph = nx.DiGraph()
    graph.add_nodes_from(range(size))
    for start, end in np.argwhere(shares >= _LEAST_DRAWN).tolist():
        graph.add_edge(start, end, share=float(shares[start, end]))
    return graph


def _drawing(machine: MachineRecord, outcomes: dict[str, dict[str, int]]) -> Figure:
    figure, (panel,) = panels(1, width=7, height=6.4)
    graph = _graph(machine)
    # Mirrored, so that the states run clockwise from the left.
    positions = {state: position * [-1, 1] for state, position in nx.circular_layout(graph).items()}
    radius = min(_LARGEST_PIE, 2 / len(graph))
    shares = nx.get_edge_attributes(graph, "share")
    arcs = {"ax": panel, "connectionstyle": _ARC, "node_size": (_NODE_POINTS * radius) ** 2}
    widths = [0.5 + 2.5 * share for share in shares.values()]
    nx.draw_networkx_edges(graph, positions, width=widths, edge_color="0.4", **arcs)
    if shares:
        labels = {edge: f"{share:.0%}" for edge, share in shares.items()}
        backing = {"boxstyle": "square,pad=0.05", "color": "white"}
        nx.draw_networkx_edge_labels(
            graph, positions, labels, label_pos=0.3, font_size=7, rotate=False, bbox=backing, **arcs
        )
    for state in machine["states"]:
        _draw_state(panel, state, positions[state["state"]], radius, outcomes.get(str(state["state"])))
    panel.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), aspect="equal")
    panel.axis("off")
    return with_outcome_legend(figure) if outcomes else figure


def _draw_state(
    panel: Axes, state: StateRecord, position: np.ndarray, radius: float, outcomes: dict[str, int] | None
) -> None:
    x, y = position.tolist()
    if outcomes:
        colours = [OUTCOME_COLOURS[name] for name in outcomes]
        panel.pie(list(outcomes.values()), center=(x, y), radius=radius, colors=colours)
    panel.text(x, y, str(state["state"]), ha="center", va="center", bbox={"boxstyle": "circle", "facecolor": "white"})

    notes = []
    if state["first"]:
        notes.append(f"{state['first']:,} start")
    if state["last"]:
        notes.append(f"{state['last']:,} end")
    outwards = np.arctan2(y, x)
    gap = radius + _LARGEST_PIE
    panel.text(
        x + gap * np.cos(outwards), y + gap * np.sin(outwards), "\n".join(notes), size=8, ha="center", va="center"
    )


def _symbol_tables(machine: MachineDescription) -> list[Table]:
    inputs = [[str(number), f"{1000 * symbol['stride']:.1f}"] for number, symbol in enumerate(machine["input_symbols"])]
    parts = list(machine["output_symbols"][0]["now"])
    likeliest_outputs = np.argmax([state["outputs"] for state in machine["states"]], axis=1)
    outputs = []
    for number, symbol in enumerate(machine["output_symbols"]):
        states = ", ".join(map(str, np.flatnonzero(likeliest_outputs == number)))
        sizes = [f"{1000 * symbol['now'][part]:.1f} ({1000 * symbol['largest'][part]:.1f})" for part in parts]
        outputs.append([str(number), states, *sizes])
    return [
        Table("Inputs", ["symbol", "the pusher's stride, mm"], inputs),
        Table("Outputs: the motion in mm, now (and at its largest)", ["symbol", "states", *parts], outputs),
    ]
