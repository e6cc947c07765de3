"""The choices that decide how a scan is measured."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypedDict, Unpack

from fetometry.errors import UsageError
from fetometry.vocabulary import STRUCTURES, EngineName, Plane


class SettingsOptions(TypedDict, total=False):
    engine: EngineName | str | None
    plane: Plane | str | None
    model: str | os.PathLike[str] | None
    radius_px: float | None
    every_frame: bool
    ignore_header_scale: bool


@dataclass(frozen=True, slots=True)
class Settings:
    engine: EngineName | None = None
    plane: Plane | None = None
    model: Path | None = None
    radius_px: float | None = None
    every_frame: bool = False
    ignore_header_scale: bool = False

    @classmethod
    def of(cls, **options: Unpack[SettingsOptions]) -> Self:
        if unknown := options.keys() - SettingsOptions.__annotations__:
            raise TypeError(f"Unknown options: {', '.join(sorted(unknown))}")
        engine, plane, model = options.get("engine"), options.get("plane"), options.get("model")
        radius_px, plane = options.get("radius_px"), plane and plane.lower()
        if engine is not None and engine not in list(EngineName):
            raise UsageError(f"The engine should be one of {', '.join(EngineName)}.")
        if plane is not None and plane not in STRUCTURES:
            raise UsageError(f"The plane should be one of {', '.join(STRUCTURES)}.")
        if radius_px is not None and not 0 < radius_px < math.inf:
            raise UsageError("The radius should be a positive number of pixels.")
        return cls(
            EngineName(engine) if engine else None,
            Plane(plane) if plane else None,
            Path(model).absolute() if model else None,
            radius_px,
            options.get("every_frame", False),
            options.get("ignore_header_scale", False),
        )
