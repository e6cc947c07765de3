"""The choices that decide how a scan is measured."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.arguments import (
    PathLike,
    optional_choice,
    optional_path,
    positive_number,
    switch_of,
)
from fetometry.model.vocabulary import EngineName


@dataclass(frozen=True, slots=True)
class Settings:
    engine: EngineName | None = None
    plane: Plane | None = None
    """The view that the user states. Otherwise the engine recognises it."""
    model: Path | None = None
    radius_px: float | None = None
    """The heart's, for the invariant engine."""
    ruler_mm: float | None = None
    """The distance between the nearest ticks of a ruler whose unit the screen does not settle."""
    every_frame: bool = False
    ignore_header_scale: bool = False
    ignore_ruler: bool = False
    force: bool = False
    """Whether a refusal also holds the engine's best guess."""

    @classmethod
    def of(
        cls,
        *,
        engine: EngineName | str | None = None,
        plane: Plane | str | None = None,
        model: PathLike | None = None,
        radius_px: float | None = None,
        ruler_mm: float | None = None,
        every_frame: bool = False,
        ignore_header_scale: bool = False,
        ignore_ruler: bool = False,
        force: bool = False,
    ) -> Self:
        """Check the choices as a caller gives them. Raises `UsageError` for a wrong one."""
        model_path = optional_path(model, "The model")
        return cls(
            engine=optional_choice(engine, EngineName, "The engine"),
            plane=optional_choice(plane, STRUCTURES, "The plane"),
            model=model_path.absolute() if model_path else None,
            radius_px=positive_number(radius_px, "The radius in pixels"),
            ruler_mm=positive_number(ruler_mm, "The distance between ticks"),
            every_frame=switch_of(every_frame, "every_frame"),
            ignore_header_scale=switch_of(ignore_header_scale, "ignore_header_scale"),
            ignore_ruler=switch_of(ignore_ruler, "ignore_ruler"),
            force=switch_of(force, "force"),
        )
