"""What became of an input."""

import json
from dataclasses import dataclass, field, replace
from typing import Self

from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import Scale, Shapes
from fetometry.model.markings import DrawnLength, OperatorCaliper, PrintedValue
from fetometry.model.notices import Notice
from fetometry.model.observations import ViewRank
from fetometry.model.vocabulary import (
    NOT_A_SCAN,
    OFF_PLANE,
    VERSION,
    Criterion,
    EngineName,
    Reason,
    ScaleSource,
    Status,
    Subplane,
    Verdict,
)
from fetometry.results.measurement import Measurement
from fetometry.results.record import (
    caliper_record,
    measurement_records,
    notice_record,
    parsed_record,
    restore_fields,
)
from fetometry.scans.origin import Origin
from fetometry.serialising import Record, from_plain, to_plain

RECORD_FORMAT = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Candidate:
    """A good outline with too little evidence for its view. It counts only once confirmed.

    Each field means what it does in a measured `Result`.
    """

    plane: Plane
    subplane: Subplane | None = None
    shapes: Shapes
    measurements: dict[str, Measurement]
    confidence: float | None = None
    quality: dict[Criterion, bool] = field(default_factory=dict)

    def to_dict(self) -> Record:
        record: Record = to_plain(self)
        return record | {"measurements": measurement_records(self.measurements)}


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """What became of one still image, one pane of a split screen or one finding of a clip.

    Look at `status` first. Only a result that is "measured" has measurements.

    Attributes:
        source: Its path as given, or its name. Reports never take a picture from this path.
        frame: The frame of a clip, from 0.
        pane: The pane of a split screen, from 0.
        image_size: The columns and rows of the stored image, if it was read.
        reason: Why there is no measurement, as a `Reason`, or None.
        cause: The same in detail, as a notice with a `code` and `facts`. `message` words it.
        plane: The view, as a `Plane`. A refusal has one too, if it is known.
        subplane: For a head, its level, such as "trans-thalamic".
        engine: "net", "cpbt" or "invariant".
        mm_per_pixel: The `Scale`. Without one, lengths are in pixels alone.
        scale_source: Where that came from, such as "dicom-region" or "screen-ruler".
        shapes: An `Ellipse` or a `Segment` for each structure, such as "head" or "femur".
        measurements: A `Measurement` for each name: HC, BPD, OFD and cephalic_index on a head,
            AC on an abdomen, FL on a femur, and TC, CC, heart_radius, CTR_diameter,
            CTR_circumference and CTR_area on a thorax.
        candidate: What a refused scan would measure, if someone confirmed its view.
        forced: For benchmarks, the best guess at a refused scan, if `force` asked for one. It has
            a `plane`, `shapes` and `measurements`. No exam or report ever uses it.
        calipers: Those that the operator left on the screen. They never change our own values.
        printed: The values that the scanner printed on the screen.
        printed_fetus: The letter above those values. Only review assigns a scan to a fetus.
        banner_age_days: The age by dates that the screen's banner gives.
        confidence: From 0 to 1, for sorting the doubtful first. It is not a probability.
        doubtful: Whether it was measured on less evidence than true views usually have.
        quality: The criteria of a good image, each true or false.
        good_frames: How many of a clip's frames the finding rests on.
        notices: Cautions, such as that there is no scale. `notes` words them.
        review: "accepted", "corrected" or "rejected", where a review's decisions are applied.
        fetus: Which twin it shows, if that was set in review.
        part: Which exam of a mixed folder it belongs to, if that was set in review.
        chosen: Whether review chose it as the view that counts.
        drawn: The lengths that were drawn in review, such as a CRL. A refusal may have them too.
        study_uid: From a DICOM header.
        image_uid: From a DICOM header.
        overlay: The path of its picture with calipers, if one was drawn.
        model: The engine's name, with a hash of its weights.
        version: Of fetometry.
        origin: Whose scan it is, and a way to its pixels, for reports. It is never in the JSON.

    Example:
        >>> (result,) = fetometry.measure("scans/femur.png", mm_per_pixel=0.15)
        >>> print(result.status, result.plane, list(result.measurements))
        measured femur ['FL']
        >>> fetometry.Result.from_json(result.to_json()) == result
        True
    """

    source: str
    frame: int = 0
    pane: int = 0
    image_size: tuple[int, int] | None = None
    reason: Reason | None = None
    cause: Notice | None = None
    plane: Plane | None = None
    subplane: Subplane | None = None
    engine: EngineName | None = None
    mm_per_pixel: Scale | None = None
    scale_source: ScaleSource | None = None
    shapes: Shapes = field(default_factory=dict)
    measurements: dict[str, Measurement] = field(default_factory=dict)
    candidate: Candidate | None = None
    forced: Candidate | None = None
    calipers: tuple[OperatorCaliper, ...] = ()
    printed: tuple[PrintedValue, ...] = ()
    printed_fetus: str | None = None
    banner_age_days: int | None = None
    confidence: float | None = None
    doubtful: bool = False
    quality: dict[Criterion, bool] = field(default_factory=dict)
    good_frames: int | None = None
    notices: tuple[Notice, ...] = ()
    review: Verdict | None = None
    fetus: str | None = None
    part: str | None = None
    chosen: bool = False
    drawn: tuple[DrawnLength, ...] = ()
    study_uid: str | None = None
    image_uid: str | None = None
    overlay: str | None = None
    model: str | None = None
    version: str = VERSION
    origin: Origin = field(default_factory=Origin, repr=False, compare=False)

    @property
    def status(self) -> Status:
        """Measured, refused (it was read, but gives no number to trust) or error (unread)."""
        return Status.MEASURED if self.reason is None else self.reason.status

    @property
    def message(self) -> str | None:
        """Why there is no measurement, in words, with the remedy."""
        return self.cause.text() if self.cause else None

    @property
    def notes(self) -> tuple[str, ...]:
        """Its cautions, in words."""
        return tuple(notice.text() for notice in self.notices)

    @property
    def best_shapes(self) -> Shapes:
        """Those that were measured or, where `forced` holds a guess, those of the guess."""
        return self.forced.shapes if self.forced else self.shapes

    @property
    def was_examined(self) -> bool:
        """Whether the file was decoded and looked at, even if it was then refused."""
        return self.status != Status.ERROR and self.reason not in NOT_A_SCAN

    @property
    def is_confirmed(self) -> bool:
        """Whether somebody has accepted, corrected or chosen it in review."""
        return self.chosen or self.review in (Verdict.ACCEPTED, Verdict.CORRECTED)

    @property
    def is_biometry_plane(self) -> bool:
        """False for a head at a level that is not meant for measuring, such as the cerebellum's."""
        return self.subplane not in OFF_PLANE

    @property
    def rank(self) -> ViewRank:
        """How good a view this is. Weaker views count only when there is no better one."""
        if self.candidate:
            return ViewRank.CANDIDATE
        if self.chosen:
            return ViewRank.CHOSEN
        if self.doubtful and not self.is_confirmed:
            return ViewRank.DOUBTFUL
        if not self.is_biometry_plane:
            return ViewRank.OFF_PLANE
        if not self.quality.get(Criterion.LEVEL, True) and not self.is_confirmed:
            return ViewRank.STEEP_BONE
        return ViewRank.STANDARD

    def failed(self, failure: NoMeasurement) -> Self:
        """The same input with no measurement, and why."""
        return replace(
            self,
            reason=failure.reason,
            cause=failure.cause,
            plane=failure.plane or self.plane,
            shapes={},
            measurements={},
            candidate=None,
            confidence=None,
            doubtful=False,
            quality={},
        )

    def as_candidate(self, refusal: NoMeasurement) -> Self:
        """A measured result as a refusal that keeps its numbers in `candidate`."""
        assert self.plane is not None
        candidate = Candidate(
            plane=self.plane,
            subplane=self.subplane,
            shapes=self.shapes,
            measurements=self.measurements,
            confidence=self.confidence,
            quality=self.quality,
        )
        return replace(self.failed(refusal), candidate=candidate)

    def with_candidate_measured(self) -> Self:
        """The result as it would be if its candidate counted. Without one, it is unchanged."""
        candidate = self.candidate
        if candidate is None:
            return self
        return replace(
            self,
            reason=None,
            cause=None,
            candidate=None,
            forced=None,
            plane=candidate.plane,
            subplane=candidate.subplane,
            shapes=candidate.shapes,
            measurements=candidate.measurements,
            confidence=candidate.confidence,
            quality=candidate.quality,
        )

    def to_dict(self) -> Record:
        """Its record, in plain values."""
        fields: Record = to_plain(self, enc_hook=lambda origin: None)
        del fields["origin"]
        first_keys = {
            "source": self.source,
            "frame": self.frame,
            "pane": self.pane,
            "status": self.status,
        }
        stored_otherwise = {
            "message": self.message,
            "cause": notice_record(self.cause) if self.cause else None,
            "notes": self.notes,
            "notices": [notice_record(notice) for notice in self.notices],
            "measurements": measurement_records(self.measurements),
            "candidate": self.candidate.to_dict() if self.candidate else None,
            "forced": self.forced.to_dict() if self.forced else None,
            "image_size": list(self.image_size) if self.image_size else None,
            "calipers": [caliper_record(caliper) for caliper in self.calipers],
            "printed": list(fields["printed"]),
            "drawn": list(fields["drawn"]),
            "corrected": self.review == Verdict.CORRECTED,
            "format": RECORD_FORMAT,
        }
        return first_keys | fields | stored_otherwise

    def to_json(self) -> str:
        """Its record on one line, as `fetometry measure --jsonl` writes it."""
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def of_failure(
        cls, source: str, failure: NoMeasurement, model_id: str, origin: Origin | None = None
    ) -> Self:
        """The result of a file that never reached its engine."""
        engine_name, _, _weights_hash = model_id.partition("-")
        engine = EngineName(engine_name)
        blank = cls(source=source, engine=engine, model=model_id, origin=origin or Origin())
        return blank.failed(failure)

    @classmethod
    def from_json(cls, line: str | bytes) -> Self:
        """Read a line that `to_json` wrote. Raises `UsageError` if it is no such line.

        The result has no origin, so a report of it has no picture and joins no study.
        """
        try:
            record = parsed_record(line)
            if record["format"] == RECORD_FORMAT:
                restore_fields(record)
                return from_plain(record, cls)
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"This is not one of fetometry's records ({error}).") from error
        raise UsageError(f"This is not a record of format {RECORD_FORMAT}. Update fetometry.")
