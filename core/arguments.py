"""The boundary of the Python API: arguments become what their annotations say, or are refused by name."""

import errno
import inspect
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import wraps
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from .errors import AffordlabError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_IN_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    str: "text",
    Path: "a path",
    NoneType: "None",
}
_BAD_PATHS = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EACCES, errno.ENAMETOOLONG, errno.EROFS)
_LISTS = (tuple, list, Sequence, Iterable)


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a public function, so that its body meets only the plain Python values that it declares."""
    signature = inspect.signature(function)

    @wraps(function)
    def with_checked_arguments(*positional: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            given = signature.bind(*positional, **named)
        except TypeError as error:
            raise AffordlabError(
                f"{function.__name__}: {error}. Its arguments are {', '.join(signature.parameters)}."
            ) from None
        annotations = get_type_hints(function)
        for name, value in given.arguments.items():
            given.arguments[name] = converted(name, value, annotations.get(name, Any))
        try:
            return function(*given.args, **given.kwargs)
        except OSError as error:
            if error.errno not in _BAD_PATHS:
                raise
            raise AffordlabError(f"{error.filename or 'A file'}: {error.strerror}. Check the path.") from error

    return with_checked_arguments


def check_fields(config: Any, as_flags: bool = True) -> None:
    """Convert a frozen dataclass's fields to their annotations, in its `__post_init__`.

    A field is refused by its flag's name, or else its own. A misspelt choice would otherwise run another experiment.
    """
    for field in fields(config):
        name = f"--{field.name.replace('_', '-')}" if as_flags else f"{type(config).__name__}'s {field.name}"
        object.__setattr__(config, field.name, converted(name, getattr(config, field.name), field.type))


def converted(name: str, value: Any, annotation: Any) -> Any:
    """The value as the type that `annotation` states. A refusal calls it `name`."""
    try:
        return _convert(value, annotation)
    except (_MismatchError, OverflowError):
        raise AffordlabError(f"{name} is {_shown(value)}, but must be {_in_words(annotation)}.") from None


def finite_array(name: str, value: Any) -> np.ndarray:
    """Floats, from an array, a tensor or nested lists."""
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise AffordlabError(f"{name} must be an array of numbers ({error}).") from None
    if not np.isfinite(array).all():
        raise AffordlabError(f"{name} must be an array of finite numbers, with no NaN or None.")
    return array


class _MismatchError(Exception):
    pass


def _convert(value: Any, annotation: Any) -> Any:
    """Raises _MismatchError unless the value is of that type, or stands for a value that is."""
    origin = get_origin(annotation)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        value = value.item()
    if origin in (Union, UnionType):
        for choice in get_args(annotation):
            with suppress(_MismatchError):
                return _convert(value, choice)
    elif origin in _LISTS:
        return _convert_list(value, annotation)
    elif annotation in (int, float):
        return _convert_number(value, annotation)
    elif annotation is np.ndarray:
        return value  # its shape has a meaning, so the function itself checks it
    elif annotation in (str, Path) and isinstance(value, os.PathLike):
        return os.fspath(value)
    elif annotation is bool and isinstance(value, int) and value in (0, 1):
        return bool(value)
    elif _is_instance(value, annotation):
        return value
    raise _MismatchError


def _convert_number(value: Any, kind: Any) -> int | float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise _MismatchError
    number: Any = value
    if kind is int and not (isinstance(value, Integral) or float(number).is_integer()):
        raise _MismatchError
    return kind(number)


def _convert_list(value: Any, annotation: Any) -> tuple[Any, ...]:
    """A tuple, from any iterable but text or a mapping."""
    kinds = get_args(annotation)
    is_fixed = get_origin(annotation) is tuple and kinds[-1] is not Ellipsis
    if not is_fixed:
        with suppress(_MismatchError):
            return (_convert(value, kinds[0]),)  # one file stands for a list of one
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise _MismatchError
    items = list(value)
    if not is_fixed:
        kinds = kinds[:1] * len(items)
    if len(items) != len(kinds):
        raise _MismatchError
    return tuple(map(_convert, items, kinds))


def _is_instance(value: Any, annotation: Any) -> bool:
    origin = get_origin(annotation)
    if annotation is Any:
        return True
    if origin is Literal:
        return isinstance(value, str) and value in get_args(annotation)
    if origin is type:
        return isinstance(value, type) and issubclass(value, get_args(annotation))
    if getattr(annotation, "_is_protocol", False):
        return not isinstance(value, type) and all(hasattr(value, name) for name in _methods_of(annotation))
    return isinstance(value, origin or annotation)


def _methods_of(protocol: type) -> list[str]:
    return [name for name in vars(protocol) if not name.startswith("_")]


def _in_words(annotation: Any) -> str:
    """A type as a refusal describes it."""
    origin = get_origin(annotation)
    kinds = get_args(annotation)
    if origin in (Union, UnionType):
        # Text stands beside a path only as a way of writing one.
        return " or ".join(_in_words(kind) for kind in kinds if kind is not str or Path not in kinds)
    if origin is Literal:
        return f"one of {', '.join(kinds)}"
    if origin is tuple and kinds[-1] is not Ellipsis:
        return f"{len(kinds)} values, each {_in_words(kinds[0])}"
    if origin in _LISTS:
        return f"a list, each item {_in_words(kinds[0])}"
    if origin is type:
        return f"a subclass of {kinds[0].__name__}"
    if origin is Mapping:
        return "a dict"
    if origin is Callable:
        return "a function"
    if getattr(annotation, "_is_protocol", False):
        return f"an object with the methods {' and '.join(_methods_of(annotation))}"
    return _IN_WORDS.get(annotation) or f"an affordlab.{annotation.__name__}"


def _shown(value: Any) -> str:
    is_plain = isinstance(value, str | Real | np.generic | list | tuple | dict | type | None)
    return reprlib.repr(value) if is_plain else f"of type {type(value).__name__}"
