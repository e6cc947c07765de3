"""A wrong call of the public API is a `UsageError`, also where Python itself would find it."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from fetometry.model.errors import UsageError

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def checking_arguments(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    signature = inspect.signature(function)

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            name = function.__qualname__.removesuffix(".__init__")
            raise UsageError(f"{name}(): {error}. See help(fetometry.{name}).") from None
        return function(*arguments, **keywords)

    return checked
