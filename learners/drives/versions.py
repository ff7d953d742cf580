"""Fingerprints of a user's code, by which the results of different versions are kept apart.

They come from the source text and the settings. A function without source, such as one typed at Python's prompt, is
known only by the names and constants in it, so a change of nothing but an operator goes unnoticed there.
"""

import ast
import hashlib
import inspect
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from types import CodeType, FunctionType, MethodType
from typing import Any, Generic, Protocol

import joblib

from .drive import Drive

_LIBRARY_CLASSES = (*Drive.__mro__, Generic, Protocol)
_DIGITS = 16


def attributes_of(instance: object) -> dict[str, object]:
    """Those in its `__dict__`, and in its slots."""
    slots = [
        name for name, _ in inspect.getmembers(type(instance), inspect.ismemberdescriptor) if hasattr(instance, name)
    ]
    return getattr(instance, "__dict__", {}) | {name: getattr(instance, name) for name in slots}


def version_of_object(instance: object) -> str:
    """The fingerprint of a drive or a predictor: its attributes, and the whole files of its class and base classes."""
    settings = {
        name: version_of_function(value) if isinstance(value, FunctionType) else value
        for name, value in attributes_of(instance).items()
    }
    parts = [joblib.hash(settings)]
    for cls in type(instance).__mro__:
        if cls in _LIBRARY_CLASSES:
            continue
        try:
            parts.append(inspect.getsource(inspect.getmodule(cls) or cls))
        except (OSError, TypeError):  # a class of a notebook or a prompt has no file, so its methods stand for it
            parts += [version_of_function(member) for member in vars(cls).values() if isinstance(member, FunctionType)]
    return _digest(parts)


def version_of_function(function: Callable[..., Any]) -> str:
    """The fingerprint of a teacher: its source, and the numbers and texts in its closure, globals and defaults.

    Lists and the like are left out, since a teacher may keep notes in them. A partial function, a method and an object
    that can be called are known by the function behind them, and by their own numbers and texts.
    """
    if isinstance(function, partial):
        given = [*function.args, *chain(*sorted(function.keywords.items()))]
        return _digest([version_of_function(function.func), _plain_values(given)])
    if isinstance(function, MethodType):
        attributes = getattr(function.__self__, "__dict__", {}).values()
        return _digest([version_of_function(function.__func__), _plain_values(attributes)])
    if not isinstance(function, FunctionType):
        call = function.__call__
        return version_of_function(call) if isinstance(call, MethodType) else type(function).__qualname__
    code = function.__code__
    referenced = inspect.getclosurevars(function)
    values = [*referenced.nonlocals.values(), *referenced.globals.values(), *(function.__defaults__ or ())]
    definition = _source_of(code) or [code.co_names, _plain_values(code.co_consts)]
    return _digest([definition, _plain_values(values)])


def _source_of(code: CodeType) -> str | None:
    """A function's definition alone, without comments or layout. `inspect.getsource` gives a lambda's whole line."""
    try:
        if code.co_name != "<lambda>":
            # Under an `if`, an indented definition parses as it stands.
            source = inspect.getsource(code)
            return ast.unparse(ast.parse(f"if True:\n{source}" if source[0].isspace() else source))
        module = ast.parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        return None
    lambdas = [node for node in ast.walk(module) if isinstance(node, ast.Lambda) and _encloses(node, code)]
    return ast.unparse(lambdas[-1]) if lambdas else None  # of nested ones, the walk meets the innermost last


def _encloses(node: ast.Lambda, code: CodeType) -> bool:
    """Whether all of `code` was compiled from text in this lambda's body."""
    start = (node.body.lineno, node.body.col_offset)
    end = (node.body.end_lineno, node.body.end_col_offset)
    positions = [(line, column) for line, _, column, end_column in code.co_positions() if end_column]
    return bool(positions) and all(start <= position < end for position in positions)


def _plain_values(values: Iterable[object]) -> list[int | float | str]:
    return [value for value in values if isinstance(value, int | float | str)]


def _digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:_DIGITS]
