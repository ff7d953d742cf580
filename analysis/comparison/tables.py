"""A comparison as a table of text, for the terminal, the report and LaTeX alike."""

from typing import Any

from ..schema import ComparedSetting, Difference, Summary
from ..tables import HEADINGS, Table, summary_cell

_SHOWN = ("final_error_mm", "final_position_mm", "final_angle_deg", "energy_mm", "outcome_accuracy")
_SHOWN_OF_NEXT = ("mean_position_mm", "sse")


def final_error(setting: ComparedSetting) -> Summary | None:
    """Of the corners or, where the shape is unknown, of the position. None if it has no scores."""
    rollout = setting["scores"].get("rollout", {})
    return rollout.get("final_error_mm") or rollout.get("final_position_mm")


def varied_flags(settings: list[ComparedSetting]) -> list[str]:
    return list(dict.fromkeys(flag for setting in settings for flag in setting["flags"]))


def value_in_words(setting: ComparedSetting, flag: str) -> str:
    """Empty where the setting has no such flag."""
    value: Any = setting["flags"].get(flag, "")
    return "default" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def comparison_table(settings: list[ComparedSetting]) -> Table:
    metrics = [("rollout", metric) for metric in _SHOWN] + [("next", metric) for metric in _SHOWN_OF_NEXT]
    metrics = [(mode, name) for mode, name in metrics if any(name in own["scores"].get(mode, {}) for own in settings)]
    has_seeds = any(setting["seeds"] > 1 for setting in settings)
    # The first metric is the one that is tested.
    header = ["setting", *(_heading(*metric) for metric in metrics[:1]), *["seeds", "deviation over them"] * has_seeds]
    header += ["difference from the first, mm", "95% interval", "p", *(_heading(*metric) for metric in metrics[1:])]

    rows = []
    for setting in settings:
        cells = []
        for mode, metric in metrics:
            summary = setting["scores"].get(mode, {}).get(metric)
            cells.append("" if summary is None else summary_cell(summary, metric))
        deviation = (final_error(setting) or {}).get("seed_deviation")
        seeds = [str(setting["seeds"]), "" if deviation is None else f"{deviation:.2g}"] * has_seeds
        name = setting["name"] + " (diverged)" * setting["diverged"]
        rows.append([name, *cells[:1], *seeds, *_difference_cells(setting["difference"]), *cells[1:]])
    return Table("Means ± standard errors, and paired differences in the final error", header, rows)


def _heading(mode: str, metric: str) -> str:
    return HEADINGS[metric] if mode == "rollout" else f"next frame: {HEADINGS[metric]}"


def _difference_cells(difference: Difference | None) -> list[str]:
    if difference is None:
        return ["", "", ""]
    low, high = difference["interval"]
    return [f"{difference['mean']:+.3g}", f"{low:+.3g} to {high:+.3g}", f"{difference['p_value']:.2g}"]
