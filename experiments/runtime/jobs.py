"""From a job's config to its documented function."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_type_hints

from ...core.arguments import checked
from ..configs import options, python_types

Fields = ParamSpec("Fields")
Config = TypeVar("Config", bound=options.Job)
Result = TypeVar("Result")


def takes_fields_of(
    config_class: Callable[Fields, Config],
) -> Callable[[Callable[[Config], Result]], Callable[Fields, Result]]:
    """Decorate a function of one config, so that it takes that config's fields as its arguments, and checks them."""
    names = vars(sys.modules[config_class.__module__]) | vars(python_types)
    types = get_type_hints(config_class.__init__, names)
    parameters = [
        each.replace(annotation=types[each.name]) for each in inspect.signature(config_class).parameters.values()
    ]

    def decorate(run: Callable[[Config], Result]) -> Callable[Fields, Result]:
        @wraps(run)
        def with_config(*positional: Fields.args, **named: Fields.kwargs) -> Result:
            return run(config_class(*positional, **named))

        result = inspect.signature(run).return_annotation
        described: Any = with_config
        described.__signature__ = inspect.Signature(parameters, return_annotation=result)
        described.__annotations__ = types | {"return": result}
        return checked(with_config)

    return decorate
