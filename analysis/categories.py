"""An extracted machine, drawn and exported, and how its categories compare with the outcomes."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import adjusted_mutual_info_score

from ..core.episodes import Episodes
from ..core.outcome import OUTCOMES
from .animation import sketch
from .plots import OUTCOME_COLOURS, panels, with_outcome_legend
from .report import Film, Section
from .tables import Table, category_tables

_LEAST_DRAWN = 0.1  # of the steps out of a state
_FILM_SIZE, _MOST_FILMS = (280, 210), 24
_BULGE = 0.2  # of an arrow, over its length


def category_metrics(categories: np.ndarray, by_k_means: np.ndarray, outcome: np.ndarray | None) -> dict[str, Any]:
    metrics: dict[str, Any] = {"pushes": {str(n): int((categories == n).sum()) for n in np.unique(categories)}}
    if outcome is not None:
        metrics["outcomes"] = {
            str(n): {name: int((outcome[categories == n] == name).sum()) for name in OUTCOMES}
            for n in np.unique(categories)
        }
        metrics["adjusted_mutual_information"] = {
            name: float(adjusted_mutual_info_score(outcome, labels))
            for name, labels in (("machine", categories), ("k-means", by_k_means))
        }
    return metrics


def to_dot(machine: dict[str, Any]) -> str:
    """A state shows its commonest output, and is ringed twice if pushes end there."""
    lines = ["digraph machine {", "  rankdir=LR;"]
    for state in machine["states"]:
        label = f"{state['state']}\\noutput {np.argmax(state['outputs'])}"
        lines.append(f'  {state["state"]} [label="{label}", shape={"doublecircle" if state["last"] else "circle"}];')
    for edge in machine["transitions"]:
        lines.append(f'  {edge["from"]} -> {edge["to"]} [label="input {edge["input"]}: {edge["probability"]:.2g}"];')
    return "\n".join([*lines, "}\n"])


def category_sections(metrics: dict[str, Any], machine: dict[str, Any], pushes: Episodes) -> list[Section]:
    films = []
    for state in sorted(machine["states"], key=lambda state: -state["visits"])[:_MOST_FILMS]:
        episode, frame = state["example"].values()
        caption = f"State {state['state']}: episode {episode} is in it at frame {frame}."
        films.append((state["state"], Film(caption, sketch(pushes[pushes.ids == episode], None, _FILM_SIZE))))
    return [
        Section(
            "The machine",
            "An arrow gives its share of the steps that leave a state, over all inputs; those under "
            f"{_LEAST_DRAWN:.0%} are left out. A pie shows the outcomes of the pushes "
            "that end there, which the extraction never saw. machine.json and machine.dot have every transition.",
            plots=[("machine", _drawing(machine, metrics["categories"].get("outcomes", {})))],
        ),
        Section("Categories", "A push's category is its last state.", category_tables(metrics["categories"])),
        Section("A push for each state", "The nearest to the state's mean.", films=[f for _, f in sorted(films)]),
        Section("Symbols", "From k-means. Rotations are times the object's radius.", _symbol_tables(machine)),
    ]


def _drawing(machine: dict[str, Any], outcomes: dict[str, dict[str, int]]) -> Figure:
    figure, (panel,) = panels(1, width=7, height=6.4)
    around = np.pi - 2 * np.pi * np.arange(len(machine["states"])) / len(machine["states"])
    places, size = np.column_stack([np.cos(around), np.sin(around)]), min(0.13, 2 / len(around))
    steps, out_of = Counter[tuple[int, int]](), Counter[int]()
    for edge in (edge for edge in machine["transitions"] if edge["from"] != edge["to"]):
        steps[edge["from"], edge["to"]] += edge["count"]
        out_of[edge["from"]] += edge["count"]
    taken = list(places)
    for (start, end), count in steps.items():
        if (share := count / out_of[start]) >= _LEAST_DRAWN:
            # Bulging outwards, an arrow to the next state but one would cross the one between.
            bulge = -2.5 * _BULGE if (start - end) % len(places) == 2 else _BULGE
            style = {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bulge}", "shrinkA": 26, "shrinkB": 26}
            panel.annotate(
                "", places[end], places[start], arrowprops={**style, "color": "0.4", "lw": 0.5 + 2.5 * share}
            )
            taken.append(_clearest_spot(places[start], places[end], bulge, np.array(taken)))
            backing = {"boxstyle": "square,pad=0.05", "color": "white"}
            panel.text(*taken[-1], f"{share:.0%}", size=7, ha="center", va="center", bbox=backing, zorder=4)
    for state, place in zip(machine["states"], places, strict=True):
        if counts := outcomes.get(str(state["state"])):
            panel.pie(list(counts.values()), center=place, radius=size, colors=[OUTCOME_COLOURS[n] for n in counts])
        panel.text(*place, state["state"], ha="center", va="center", bbox={"boxstyle": "circle", "facecolor": "white"})
        notes = [f"{state[key]:,} {verb}" for key, verb in (("first", "start"), ("last", "end")) if state[key]]
        panel.text(*place * (1.13 + size), "\n".join(notes), size=8, ha="center", va="center")
    panel.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), aspect="equal")
    panel.axis("off")
    return with_outcome_legend(figure) if outcomes else figure


def _clearest_spot(start: np.ndarray, end: np.ndarray, bulge: float, taken: np.ndarray) -> np.ndarray:
    """On the arrow's arc, the farthest from the states and the other labels."""
    (x, y), along = end - start, np.linspace(0.2, 0.5, 7)[:, None]
    spots = start + along * [x, y] + 2 * along * (1 - along) * bulge * np.array([y, -x])
    return spots[np.linalg.norm(spots[:, None] - taken, axis=2).min(axis=1).argmax()]


def _symbol_tables(machine: dict[str, Any]) -> list[Table]:
    strides = [[str(n), f"{1000 * symbol['stride']:.1f}"] for n, symbol in enumerate(machine["input_symbols"])]
    outputs, likeliest = machine["output_symbols"], np.argmax([state["outputs"] for state in machine["states"]], axis=1)
    sizes = [
        [
            str(n),
            ", ".join(map(str, np.flatnonzero(likeliest == n))),
            *(f"{1000 * now:.1f} ({1000 * symbol['largest'][name]:.1f})" for name, now in symbol["now"].items()),
        ]
        for n, symbol in enumerate(outputs)
    ]
    return [
        Table("Inputs", ["symbol", "the pusher's stride, mm"], strides),
        Table("Outputs: the motion in mm, now (and at its largest)", ["symbol", "states", *outputs[0]["now"]], sizes),
    ]
