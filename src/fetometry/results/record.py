"""The parts of a result whose JSON form is not simply their fields."""

from fetometry.model.markings import OperatorCaliper
from fetometry.model.notices import Notice
from fetometry.model.scan_notices import StoredNotice
from fetometry.results.measurement import Measurement
from fetometry.serialising import Record, from_plain, to_plain

_UNCODED_NOTE = "note"


def measurement_records(measurements: dict[str, Measurement]) -> Record:
    return {name: measurement.to_dict() for name, measurement in measurements.items()}


def caliper_record(caliper: OperatorCaliper) -> Record:
    """In a record, a caliper is a shape with a few more keys."""
    record: Record = to_plain(caliper)
    shape: Record = record.pop("shape")
    return shape | record


def notice_record(notice: Notice) -> Record:
    record: Record = to_plain(StoredNotice.of(notice))
    return record


def cause_in(record: Record) -> Notice | None:
    if record.get("message") is None:
        return None
    stored = from_plain(record.get("cause") or {"code": record.get("reason") or ""}, StoredNotice)
    return stored.notice(from_plain(record["message"], str))


def notices_in(record: Record) -> tuple[Notice, ...]:
    """Release 0.2.0 stored only the words."""
    notes = from_plain(record.get("notes", ()), list[str])
    stored = from_plain(record.get("notices", ()), list[StoredNotice])
    if len(stored) != len(notes):
        stored = [StoredNotice(_UNCODED_NOTE)] * len(notes)
    return tuple(each.notice(words) for each, words in zip(stored, notes, strict=True))
