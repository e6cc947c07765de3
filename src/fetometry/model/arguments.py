"""Checks on what a caller passes. `what` names the argument for the message, as in "The model"."""

import math
import os
from collections.abc import Iterable
from enum import StrEnum
from numbers import Real
from pathlib import Path
from typing import TypeVar

from fetometry.model.errors import UsageError

PathLike = str | os.PathLike[str]
Named = TypeVar("Named", bound=StrEnum)


def is_missing(value: object) -> bool:
    """None, or an empty cell as NumPy and pandas give it: NaN, NaT or NA."""
    if value is None or type(value).__name__ == "NAType":
        return True
    if hasattr(value, "__len__"):
        return False
    return bool(value != value)  # Only NaN and NaT differ from themselves.


def positive_number(value: object, what: str) -> float | None:
    if is_missing(value):
        return None
    if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf:
        return float(value)
    raise UsageError(f"{what} should be a positive number, not {value!r}.")


def switch_of(value: object, what: str) -> bool:
    """Text is refused, since even "no" would count as true."""
    if value not in (None, True, False):
        raise UsageError(f"{what} should be True or False.")
    return bool(value)


def path_of(value: object, what: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{what} should be a path, not {type(value).__name__}.")
    return Path(value)


def optional_path(value: object, what: str) -> Path | None:
    return None if value is None else path_of(value, what)


def choice_of(value: object, choices: Iterable[Named], what: str) -> Named:
    """The member of that name, in any letter case."""
    for choice in choices:
        if isinstance(value, str) and value.lower() == choice:
            return choice
    raise UsageError(f"{what} should be one of {', '.join(choices)}.")


def optional_choice(value: object, choices: Iterable[Named], what: str) -> Named | None:
    return None if is_missing(value) else choice_of(value, choices, what)
