"""The choices that decide how a scan is measured, and checks on a caller's values."""

import math
import os
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Self, TypedDict, Unpack

from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import EngineName


def is_missing(value: object) -> bool:
    """None, or an empty cell as NumPy and pandas give it: NaN, NaT or NA."""
    if value is None or type(value).__name__ == "NAType":
        return True
    return not hasattr(value, "__len__") and bool(value != value)


def positive_number(value: object, what: str) -> float | None:
    if is_missing(value):
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise UsageError(f"{what} should be a positive number, not {value!r}.")
    return float(value)


def path_of(value: object, what: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise UsageError(f"{what} should be a path, not {type(value).__name__}.")
    return Path(value)


def _choice(value: object, choices: list[str], what: str) -> str | None:
    if is_missing(value):
        return None
    if not isinstance(value, str) or value.lower() not in choices:
        raise UsageError(f"The {what} should be one of {', '.join(choices)}.")
    return value.lower()


class SettingsOptions(TypedDict, total=False):
    engine: EngineName | str | None
    plane: Plane | str | None
    model: str | os.PathLike[str] | None
    radius_px: float | None
    ruler_mm: float | None
    every_frame: bool
    ignore_header_scale: bool
    ignore_ruler: bool


@dataclass(frozen=True, slots=True)
class Settings:
    engine: EngineName | None = None
    plane: Plane | None = None
    model: Path | None = None
    radius_px: float | None = None
    ruler_mm: float | None = None
    """The distance between the nearest ticks of a ruler whose unit the screen does not settle."""
    every_frame: bool = False
    ignore_header_scale: bool = False
    ignore_ruler: bool = False

    @classmethod
    def of(cls, **options: Unpack[SettingsOptions]) -> Self:
        if unknown := options.keys() - SettingsOptions.__annotations__:
            raise UsageError(f"Unknown options: {', '.join(sorted(unknown))}.")
        engine = _choice(options.get("engine"), list(EngineName), "engine")
        plane = _choice(options.get("plane"), list(STRUCTURES), "plane")
        model = options.get("model")
        for switch in ("every_frame", "ignore_header_scale", "ignore_ruler"):
            if options.get(switch) not in (None, True, False):
                raise UsageError(f"{switch} should be True or False.")
        return cls(
            EngineName(engine) if engine else None,
            Plane(plane) if plane else None,
            None if model is None else path_of(model, "The model").absolute(),
            positive_number(options.get("radius_px"), "The radius in pixels"),
            positive_number(options.get("ruler_mm"), "The distance between ticks"),
            bool(options.get("every_frame")),
            bool(options.get("ignore_header_scale")),
            bool(options.get("ignore_ruler")),
        )
