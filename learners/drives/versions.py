"""Fingerprints of a user's code, by which results of different versions are kept apart."""

import hashlib
import inspect
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, Generic, Protocol

import joblib

from .drive import Drive


def version_of_object(thing: object) -> str:
    """Covers its attributes, and the whole files of its class and of its base classes."""
    attributes = {n: version_of_function(v) if isinstance(v, FunctionType) else v for n, v in vars(thing).items()}
    parts = [joblib.hash(attributes)]
    for own in (each for each in type(thing).__mro__ if each not in (*Drive.__mro__, Generic, Protocol)):
        try:
            parts.append(inspect.getsource(inspect.getmodule(own) or own))
        except (OSError, TypeError):  # typed at a prompt or in a notebook
            parts += [version_of_function(member) for member in vars(own).values() if isinstance(member, FunctionType)]
    return _digest(parts)


def version_of_function(function: Callable[..., Any]) -> str:
    """Covers its code and the plain values that it refers to, but no notes that it keeps as it goes."""
    if not isinstance(function, FunctionType):
        return type(function).__qualname__
    referred = inspect.getclosurevars(function)
    values = [*referred.nonlocals.values(), *referred.globals.values(), *(function.__defaults__ or ())]
    return _digest([_instructions(function.__code__), [v for v in values if isinstance(v, int | float | str)]])


def _instructions(code: CodeType) -> list[Any]:
    # Sets are sorted, since their order changes from one process to the next.
    constants = [
        _instructions(c) if isinstance(c, CodeType) else sorted(map(repr, c)) if isinstance(c, frozenset) else c
        for c in code.co_consts
    ]
    return [code.co_code, code.co_names, constants]


def _digest(parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
