"""The TasMON paper's Tables 1 and 2, for scenarios A to H, in per cent. Its tasks were not ours."""

from collections.abc import Sequence

from ...core.reaching.task import SCENARIOS
from .tables import ScoreRow

_PUBLISHED = {
    "published TasMON": {
        "TI-Infeasible": (92.0, 40.0, 33.2, 18.0, 16.4, 13.2, 4.4, 0.0),
        "TI-Feasible": (99.2, 84.8, 58.4, 37.6, 58.8, 30.8, 24.4, 0.0),
        "TU": (97.6, 91.3, 85.8, 79.4, 77.3, 36.5, 48.4, 38.4),
        "TD": (97.7, 97.8, 97.9, 97.8, 97.8, 97.9, 97.8, 97.1),
        "TS": (96.2, 79.8, 88.2, 75.8, 71.4, 65.2, 73.6, 70.0),
        "TI": (87.4, 48.9, 40.8, 20.2, 24.9, 16.0, 12.4, 0.0),
    },
    "published FroMON": {
        "TI-Infeasible": (87.6, 38.0, 26.4, 19.6, 20.4, 10.8, 5.2, 0.0),
        "TI-Feasible": (98.8, 90.4, 56.4, 30.0, 61.2, 36.8, 27.6, 0.4),
        "TU": (95.4, 88.9, 83.2, 77.2, 76.3, 37.9, 48.6, 37.8),
        "TD": (97.7, 97.8, 97.7, 97.8, 97.7, 97.7, 97.8, 96.9),
        "TS": (95.2, 82.8, 88.0, 78.6, 72.0, 62.4, 76.6, 69.6),
        "TI": (83.9, 48.6, 38.2, 20.2, 29.1, 15.8, 14.2, 0.1),
    },
    "published random walk": {
        "TI-Infeasible": (65.2, 25.2, 14.4, 8.4, 8.4, 6.0, 2.0, 0.0),
        "TI-Feasible": (97.2, 87.6, 37.6, 28.8, 62.8, 32.4, 25.2, 0.4),
    },
}
# The paper gives its sample sizes in instances.
_SIZES = {"TI-Infeasible": 250, "TI-Feasible": 250, "TU": 1000, "TD": 1000, "TS": 500, "TI": 1000}


def published_rows(scenarios: Sequence[str]) -> list[ScoreRow]:
    """The paper's figures for these scenarios."""
    rows = []
    for method, metrics in _PUBLISHED.items():
        for metric, values in metrics.items():
            for scenario, value in zip(SCENARIOS, values, strict=True):
                if scenario in scenarios:
                    rows.append(
                        ScoreRow(scenario=scenario, method=method, metric=metric, value=value, n=_SIZES[metric])
                    )
    return rows
