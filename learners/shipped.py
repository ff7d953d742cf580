"""The models that come with the package. It imports no torch."""

from pathlib import Path

_HERE = Path(__file__).parent
SHIPPED = {
    **{name: _HERE / "dynamics/shipped" / name for name in ("general", "adaptive")},
    **{name: _HERE / "imagination/shipped" / name for name in ("default", "practised", "tasmon")},
}


def model_folder(model: str | Path) -> Path:
    """Where a model lies. The names in SHIPPED are models of the package, unless a folder has that name."""
    if str(model) in SHIPPED and not Path(model).exists():
        return SHIPPED[str(model)]
    return Path(model)


def is_shipped(model: str | Path) -> bool:
    return model_folder(model) in SHIPPED.values()
