"""Frozen, typed results and their JSON form. docs/record.md describes each key."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fetometry.errors import NoMeasurement, UsageError
from fetometry.geometry import Ellipse, Scale, Segment, Shape, Shapes
from fetometry.vocabulary import (
    NOT_A_SCAN,
    OFF_PLANE,
    VERSION,
    EngineName,
    Plane,
    Reason,
    ScaleSource,
    Status,
    Subplane,
    Verdict,
)

RECORD_FORMAT = 1
Record = dict[str, Any]
Interval = tuple[float, float]


def rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def shapes_to_json(shapes: Shapes) -> dict[str, dict[str, float]]:
    return {
        name: {key: round(getattr(shape, key), 2) for key in shape.__match_args__}
        for name, shape in shapes.items()
    }


def shapes_from_json(shapes: Mapping[str, Mapping[str, float]]) -> Shapes:
    def shape(values: Mapping[str, float]) -> Shape:
        return Segment(**values) if "x1" in values else Ellipse(**values)

    return {name: shape(values) for name, values in shapes.items()}


@dataclass(frozen=True, slots=True)
class Measurement:
    """A length, with `px` and perhaps `mm`, or a ratio, with `value`."""

    px: float | None = None
    mm: float | None = None
    value: float | None = None
    margin: float | None = None
    """Half-width of the 95% interval, as a share of the measurement."""
    spread: float | None = None
    """Standard deviation over a clip's good frames, as a share of the measurement."""

    @property
    def amount(self) -> float:
        """Millimetres if known, otherwise pixels, or the ratio."""
        return self.mm or self.px or self.value or 0.0

    @property
    def unit(self) -> str:
        return "mm" if self.mm else "px" if self.px else ""

    @property
    def ci95(self) -> Interval | None:
        """The 95% interval of `amount`."""
        return self._interval(self.amount)

    def _interval(self, centre: float | None) -> Interval | None:
        if centre is None or self.margin is None:
            return None
        return round(centre * (1 - self.margin), 3), round(centre * (1 + self.margin), 3)

    def text(self, interval: bool = True) -> str:
        digits = 2 if self.value and self.value < 10 else 1
        margin = f" ±{self.amount * self.margin:.{digits}f}" if interval and self.margin else ""
        return f"{self.amount:.{digits}f}{margin} {self.unit}".rstrip()

    def to_dict(self) -> Record:
        shares = {"margin": rounded(self.margin, 5), "spread": rounded(self.spread, 5)}
        shown = Measurement(
            rounded(self.px, 2), rounded(self.mm, 3), rounded(self.value, 4), **shares
        )
        if self.px is None:
            return {"value": shown.value, "ci95": shown.ci95} | shares
        intervals = {"ci95_px": shown._interval(shown.px), "ci95_mm": shown._interval(shown.mm)}
        return {"px": shown.px, "mm": shown.mm} | intervals | shares


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """What became of one still image, one pane of a split screen or one plane of a clip."""

    source: str
    frame: int = 0
    pane: int = 0
    reason: Reason | None = None
    message: str | None = None
    plane: Plane | None = None
    subplane: Subplane | None = None
    engine: EngineName | None = None
    mm_per_pixel: Scale | None = None
    scale_source: ScaleSource | None = None
    shapes: Shapes = field(default_factory=dict)
    measurements: dict[str, Measurement] = field(default_factory=dict)
    confidence: float | None = None
    good_frames: int | None = None
    notes: tuple[str, ...] = ()
    review: Verdict | None = None
    study_uid: str | None = None
    image_uid: str | None = None
    overlay: str | None = None
    model: str | None = None
    version: str = VERSION

    @property
    def status(self) -> Status:
        return Status.MEASURED if self.reason is None else self.reason.status

    @property
    def was_examined(self) -> bool:
        """Whether the file was decoded and looked at, even if it was then refused."""
        return self.status != Status.ERROR and self.reason not in NOT_A_SCAN

    @property
    def is_biometry_plane(self) -> bool:
        return self.subplane not in OFF_PLANE

    @classmethod
    def of_failure(cls, source: str, failure: NoMeasurement, model_id: str) -> Self:
        """The result of a file that never reached its engine."""
        engine = EngineName(model_id.partition("-")[0])
        return cls(source=source, engine=engine, model=model_id).failed(failure)

    def failed(self, failure: NoMeasurement) -> Self:
        """The same input with no measurement, and why."""
        return replace(
            self,
            reason=failure.reason,
            message=failure.message,
            plane=failure.plane or self.plane,
            shapes={},
            measurements={},
            confidence=None,
        )

    def to_dict(self) -> Record:
        scale = self.mm_per_pixel
        return (
            {"source": self.source, "frame": self.frame, "pane": self.pane, "status": self.status}
            | {key: getattr(self, key) for key in self.__dataclass_fields__}
            | {
                "mm_per_pixel": scale and [scale.x, scale.y],
                "shapes": shapes_to_json(self.shapes),
                "measurements": {key: m.to_dict() for key, m in self.measurements.items()},
                "confidence": rounded(self.confidence, 4),
                "corrected": self.review == Verdict.CORRECTED,
                "format": RECORD_FORMAT,
            }
        )

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_json(cls, line: str) -> Self:
        record = json.loads(line)
        if record.get("format") != RECORD_FORMAT:
            raise UsageError(f"This is not a record of format {RECORD_FORMAT}. Update fetometry.")
        fields = {key: record[key] for key in cls.__dataclass_fields__}
        fields |= {key: fields[key] and kind(fields[key]) for key, kind in _ENUMS.items()}
        fields["mm_per_pixel"] = fields["mm_per_pixel"] and Scale(*fields["mm_per_pixel"])
        fields["shapes"] = shapes_from_json(fields["shapes"])
        fields["notes"] = tuple(fields["notes"])
        fields["measurements"] = {
            name: Measurement(*map(values.get, Measurement.__match_args__))
            for name, values in fields["measurements"].items()
        }
        return cls(**fields)


_ENUMS = {
    "reason": Reason,
    "plane": Plane,
    "subplane": Subplane,
    "engine": EngineName,
    "scale_source": ScaleSource,
    "review": Verdict,
}
