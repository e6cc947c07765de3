"""What is typed for a whole exam: its dates, its values, and that it has no answer."""

import re
from dataclasses import replace
from datetime import date

from fetometry.cohorts.absent_visits import dated_now
from fetometry.decisions.decision import ExamReview, TypedValue
from fetometry.model.errors import UsageError
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Quantity
from fetometry.review.edits.changes import Changes, OpenExam
from fetometry.review.edits.kinds import SetDates, TypeValue
from fetometry.review.outstanding import digest_of
from fetometry.services.gathering import check_possible
from fetometry.sources.typed import Stated, read_word, saved_claims
from fetometry.tables.cells import number_of

_LONGEST_LABEL = 16
_WEEKS_AND_DAYS = re.compile(r"\s*\d\d?\s*[w+]", re.IGNORECASE)
"""No date begins like this, so it is an age whatever the field is set to."""


def _dating_in(saved: ExamReview) -> tuple[date | None, date | None, int | None]:
    return saved.lmp, saved.edd, saved.age_days


def set_dates(exam: OpenExam, edit: SetDates) -> Changes:
    is_an_age = _WEEKS_AND_DAYS.match(edit.when) is not None
    when = {"age" if is_an_age else edit.dated_by: edit.when}
    stated = Stated.of(
        scan_date=edit.scan_date, lmp=when.get("lmp"), edd=when.get("edd"), age=when.get("age")
    )
    saved = replace(
        exam.saved,
        scan_date=stated.scan_date,
        lmp=stated.lmp,
        edd=stated.edd,
        age_days=stated.age_days,
    )
    if _dating_in(saved) != _dating_in(exam.saved):
        saved = replace(saved, dated_visit=dated_now(exam.group) if saved.has_dating else None)
    scan_date = stated.scan_date or exam.group.key.scan_date
    if scan_date or stated.age_days is not None:  # Otherwise the scan date may be typed next.
        check_possible(saved_claims(saved, scan_date), scan_date)
    return Changes(saved=saved)


def _value_in(text: str, quantity: Quantity) -> float:
    """In the quantity's unit, unless the text ends in another."""
    if quantity.unit.words:
        return read_word(quantity, text)
    unit = quantity.unit.ending(text)
    try:
        number = number_of(text[: len(text) - len(unit)].strip(), has_decimal_commas=True)
    except ValueError as error:
        raise UsageError(f"{text!r} is not a plain number.") from error
    if not unit and quantity.needs_unit(number):
        raise UsageError(f"{quantity.title} {text} needs its unit: write {text} cm or {text} mm.")
    return number * quantity.unit.factors[unit] if unit else number


def _without_value(exam: OpenExam, quantity: str, fetus: str | None) -> tuple[TypedValue, ...]:
    values = exam.saved.values
    return tuple(each for each in values if (each.quantity, each.fetus) != (quantity, fetus))


def with_value(exam: OpenExam, typed: TypedValue) -> Changes:
    quantity = QUANTITIES[typed.quantity]
    least, most = quantity.plausible
    if not least <= typed.value <= most:
        text = quantity.unit.text
        raise UsageError(
            f"{quantity.title} cannot be {text(typed.value)}. "
            f"It lies between {text(least)} and {text(most)}."
        )
    if quantity.is_maternal:
        typed = replace(typed, fetus=None)
    values = (*_without_value(exam, typed.quantity, typed.fetus), typed)
    return Changes(saved=replace(exam.saved, values=values))


def type_value(exam: OpenExam, edit: TypeValue) -> Changes:
    if edit.quantity not in QUANTITIES or len(edit.fetus or "") > _LONGEST_LABEL:
        raise UsageError("There is no such quantity or fetus.")
    text = edit.text.strip()
    if not text:
        values = _without_value(exam, edit.quantity, edit.fetus)
        return Changes(saved=replace(exam.saved, values=values))
    value = _value_in(text, QUANTITIES[edit.quantity])
    return with_value(exam, TypedValue(edit.quantity, value, edit.fetus))


def close(exam: OpenExam, is_closed: bool) -> Changes:
    closed_files = digest_of(exam.items) if is_closed else None
    return Changes(saved=replace(exam.saved, closed_files=closed_files))
