"""From the scores of several settings or runs to one comparison: its files, and its sections of a report."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from ..plots import COLOURS, panels
from ..report import Section
from ..schema import ComparedSetting
from .files import write_comparison
from .statistics import Errors, paired_differences
from .tables import comparison_table, final_error, value_in_words, varied_flags

_WIDE_RANGE = 8  # the ratio of the largest value to the smallest, from which an axis is logarithmic
_LONGEST_LABEL = 40  # characters
_METHOD = (
    "The standard error takes each group as one observation. Each difference is paired over the same episodes, and "
    "tested over the folds with Nadeau and Bengio's correction for their shared training data; for single models, "
    "over the groups. The intervals and the p-values hold for all the comparisons together. What is tested is the "
    "rollouts' final error. In the default network, --features and --next-epochs reach only the next frame."
)


class Entry(NamedTuple):
    """A setting, with its final errors if it has any."""

    setting: ComparedSetting  # without its difference
    errors: Errors | None
    episodes: str = ""  # entries can be paired where this is the same


def compare(folder: Path, entries: Sequence[Entry], remark: str = "") -> tuple[list[ComparedSetting], list[Section]]:
    """Test each against the first that has errors, and write the comparison's files into the run `folder`."""
    scored = [entry for entry in entries if entry.errors is not None]
    paired = [entry for entry in scored[1:] if entry.episodes == scored[0].episodes]
    if paired:
        first, *others = (entry.errors for entry in [scored[0], *paired] if entry.errors is not None)
        for entry, difference in zip(paired, paired_differences(first, others), strict=True):
            entry.setting["difference"] = difference
    settings = [entry.setting for entry in entries]
    write_comparison(folder, settings)

    sentences = [_METHOD, remark]
    if scored and scored[0] is not entries[0]:
        sentences.append(f"The differences are from {scored[0].setting['name']}, the first with errors to pair.")
    if len(paired) < len(scored) - 1:
        sentences.append("Those that were scored on other episodes than the first have no difference.")
    sections = [Section("Comparison", " ".join(filter(None, sentences)), tables=[comparison_table(settings)])]
    plotted = [setting for setting in settings if final_error(setting) is not None and not setting["diverged"]]
    flags = [flag for flag in varied_flags(plotted) if len({own["flags"].get(flag) for own in plotted}) > 1]
    if flags:
        plots = [(f"error_against_{flag}", _error_against(flag, plotted)) for flag in flags]
        sections.append(Section("Against each flag", "Bars are standard errors.", plots=plots))
    return settings, sections


def _error_against(flag: str, settings: list[ComparedSetting]) -> Figure:
    """A line for each combination of the other flags. Where those outnumber the colours, they are all grey."""
    settings = [setting for setting in settings if flag in setting["flags"]]
    others = [other for other in varied_flags(settings) if other != flag]
    lines: dict[str, list[ComparedSetting]] = defaultdict(list)
    for setting in settings:
        named = [
            f"{other.replace('_', '-')}={value_in_words(setting, other)}"
            for other in others
            if other in setting["flags"]
        ]
        lines[" ".join(named)].append(setting)
    values = list(dict.fromkeys(setting["flags"][flag] for setting in settings))
    is_numeric = all(type(value) in (int, float) for value in values)
    place_of = {value: value if is_numeric else number for number, value in enumerate(values)}

    figure, (panel,) = panels(1, width=6.4, height=3.6)
    is_crowded = len(lines) > len(COLOURS)
    drawn = []
    for colour, line in zip(cycle(["0.5"] if is_crowded else COLOURS), lines.values(), strict=False):
        line.sort(key=lambda setting: place_of[setting["flags"][flag]])
        errors = [final_error(setting) or {} for setting in line]
        drawn.append(
            panel.errorbar(
                [place_of[setting["flags"][flag]] for setting in line],
                [error.get("mean") for error in errors],
                [error.get("standard_error") or 0 for error in errors],
                fmt="o-" if is_numeric else "o",
                markersize=4,
                color=colour,
            )
        )
    if is_numeric and min(values) > 0 and max(values) >= _WIDE_RANGE * min(values):
        panel.set_xscale("log")
        panel.minorticks_off()
    if not is_numeric or len(values) <= len(COLOURS):
        labels = {place_of[own["flags"][flag]]: value_in_words(own, flag)[-_LONGEST_LABEL:] for own in settings}
        panel.set_xticks(list(labels), list(labels.values()), parse_math=False)
    panel.set(xlabel=flag.replace("_", "-"), ylabel="final error, mm", ylim=(0, None))
    if others and not is_crowded:
        labels = [label[-_LONGEST_LABEL:] for label in lines]
        for text in figure.legend(drawn, labels, loc="outside right upper", frameon=False).get_texts():
            text.set_parse_math(False)  # a user's name may hold a $
    return figure
