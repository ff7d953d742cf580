"""A simulated robot learns what objects afford.

The names are listed in `__init__.pyi`. Each is imported on first use, so that training needs no pybullet and
collecting no torch.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.2.0.dev0"

_LISTING = ast.parse(Path(__file__).with_suffix(".pyi").read_text("utf-8")).body
_MODULE_OF = {name.name: line.module for line in _LISTING if isinstance(line, ast.ImportFrom) for name in line.names}
__all__ = sorted(_MODULE_OF)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'affordlab' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
