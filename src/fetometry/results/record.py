"""The parts of a result whose JSON form is not simply their fields."""

import json
from typing import Any

import msgspec

from fetometry.model.markings import OperatorCaliper
from fetometry.model.notices import Notice
from fetometry.model.scan_notices import StoredNotice
from fetometry.results.measurement import Measurement
from fetometry.serialising import Record, from_plain, to_plain

_UNCODED_NOTE = StoredNotice("note")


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


class _StoredWording(msgspec.Struct):
    """A record holds each notice twice: as a code with facts, and in words.

    Release 0.2.0 stored only the words.
    """

    reason: str | None = None
    cause: StoredNotice | None = None
    message: str | None = None
    notices: tuple[StoredNotice, ...] = ()
    notes: tuple[str, ...] = ()

    def restored_cause(self) -> Notice | None:
        if self.message is None:
            return None
        stored = self.cause or StoredNotice(self.reason or "")
        return stored.notice(self.message)

    def restored_notices(self) -> tuple[Notice, ...]:
        if len(self.notices) != len(self.notes):
            return tuple(map(_UNCODED_NOTE.notice, self.notes))
        return tuple(map(StoredNotice.notice, self.notices, self.notes))


def parsed_record(line: str | bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except ValueError:  # The faster parser refuses a file's name that is not valid Unicode.
        return json.loads(line)


def restore_fields(record: Record) -> None:
    """Give a record's calipers and notices the form that a `Result` holds them in."""
    if calipers := record.get("calipers"):
        record["calipers"] = [caliper | {"shape": caliper} for caliper in calipers]
    if record.get("message") or record.get("notes"):
        wording = from_plain(record, _StoredWording)
        record["cause"] = wording.restored_cause()
        record["notices"] = wording.restored_notices()
    else:
        record["cause"] = None
        record["notices"] = ()
