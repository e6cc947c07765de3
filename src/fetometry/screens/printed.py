"""Reading the values that a scanner printed. A misread is worse than no reading."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fetometry.model.geometry import Box, Frame
from fetometry.model.markings import PrintedValue
from fetometry.screens import names
from fetometry.screens.ocr import NARROW, WIDE, read_line
from fetometry.screens.parsing import PrintedNumber, name_certainty, numbers_in
from fetometry.screens.text_lines import TextLine, words_before

_MOST_LINES = 40
_BEYOND_DOUBT, _CERTAIN, _LEGIBLE = 0.99, 0.9, 0.6
"""A reading beyond doubt stands alone. A certain one must be read alike twice, and one that is
only legible needs a witness."""
_HEADING_HEIGHTS = 3
"""A vessel's name lies at most this many text heights above its first value."""
_NAME_COLUMN_HEIGHTS = 12
_INDEX_TOLERANCE = 0.011


@dataclass(frozen=True, slots=True)
class ScreenValue:
    printed: PrintedValue
    step: float
    """What its last digit is worth."""
    needs_witness: bool
    has_known_name: bool = True
    """A length such as `Prev FL` may belong to no caliper on the screen."""


def _is_cut_off(box: Box, frame: Frame) -> bool:
    return box.top == 0 or box.bottom >= len(frame)


def _with_name_from_the_left(
    number: PrintedNumber, frame: Frame, line: TextLine, lines: list[TextLine], stretch: float
) -> PrintedNumber:
    """Some makes set the names in one column, and the values in another."""
    key = names.key_of(number.name)
    if names.name_for(key) or names.is_setting(key):
        return number
    words = words_before(line, lines, is_near_only=bool(key))
    if not words:
        return number
    read = read_line(frame, words, stretch)
    certainty = min(number.name_certainty, name_certainty(read))
    return replace(number, name=f"{read.text} {number.name}", name_certainty=certainty)


def _numbers(
    frame: Frame, line: TextLine, lines: list[TextLine], stretch: float
) -> list[PrintedNumber]:
    numbers = numbers_in(read_line(frame, [line.box], stretch))
    if numbers:
        numbers[0] = _with_name_from_the_left(numbers[0], frame, line, lines, stretch)
    return numbers


def _vessel_above(frame: Frame, line: TextLine, lines: list[TextLine]) -> str | None:
    """Climb a block of values, past the names in its first column, to its heading."""
    top, height = line.box.top, line.box.height
    left = line.box.left - _NAME_COLUMN_HEIGHTS * height
    for above in reversed(lines):
        is_in_column = above.box.left < line.box.right and above.box.right > left
        is_next = 0 <= top - above.box.bottom <= _HEADING_HEIGHTS * height
        if not is_in_column or not is_next:
            continue
        if above.looks_like_a_value:
            top = above.box.top
            continue
        key = names.key_of(read_line(frame, [above.box], NARROW).text)
        if not names.is_doppler_value(key):
            return names.vessel_named(key)
    return None


def _may_be_a_setting(number: PrintedNumber) -> bool:
    """A depth or a gate has one decimal or none, and no caliper's mark before it."""
    key = names.key_of(number.name)
    is_fine = number.decimals > 1
    return not key or not (is_fine or names.has_legend(number.name) or key.startswith("DIST"))


def _understood(number: PrintedNumber, vessel: str | None) -> ScreenValue | None:
    key = names.key_of(number.name)
    name = names.name_for(key, vessel)
    has_known_name = name is not None
    if name is None and number.unit == "mm" and not names.is_setting(key):
        name = names.DISTANCE
    if name is None or name.unit != number.unit:
        return None
    # No scanner rounds to whole centimetres, so the point of 3.64 was lost.
    has_lost_point = number.printed_unit == "cm" and not number.decimals
    if has_lost_point or not name.plausible[0] <= number.value <= name.plausible[1]:
        return None
    if min(number.certainty, number.name_certainty) < _LEGIBLE:
        return None
    needs_witness = name == names.DISTANCE and _may_be_a_setting(number)
    return ScreenValue(
        PrintedValue(name.quantity, number.value, name.unit),
        number.step,
        needs_witness,
        has_known_name,
    )


def _values_of(frame: Frame, line: TextLine, lines: list[TextLine]) -> Iterator[ScreenValue]:
    def read_at(stretch: float) -> list[tuple[ScreenValue, float]]:
        """Each value, with its certainty."""
        found = []
        for number in _numbers(frame, line, lines, stretch):
            has_heading = names.is_doppler_value(names.key_of(number.name))
            vessel = _vessel_above(frame, line, lines) if has_heading else None
            if value := _understood(number, vessel):
                # Whole millimetres may be tenths that have lost their point.
                is_whole_mm = number.printed_unit == "mm" and not number.decimals
                certainty = min(number.certainty, number.name_certainty)
                found.append((value, min(certainty, _CERTAIN) if is_whole_mm else certainty))
        return found

    first = read_at(NARROW)
    if first and all(certainty >= _BEYOND_DOUBT for _, certainty in first):
        yield from (value for value, _ in first)
        return
    if not first and not any(map(str.isdigit, read_line(frame, [line.box], NARROW).text)):
        return
    first_certainties = {value.printed: certainty for value, certainty in first}
    for value, certainty in read_at(WIDE):
        if value.printed in first_certainties:
            is_sure = max(certainty, first_certainties[value.printed]) >= _CERTAIN
        else:
            is_sure = not first and certainty >= _BEYOND_DOUBT
        yield replace(value, needs_witness=value.needs_witness or not is_sure)


def _doppler_witnesses(values: list[ScreenValue]) -> set[str]:
    """The quantities that bear one another out, since the indices follow from the velocities."""
    amounts = {each.printed.quantity: each.printed.value for each in values}
    witnessed: set[str] = set()
    for vessel in (name.removesuffix("_PS") for name in amounts if name and name.endswith("_PS")):
        peak, end = amounts[f"{vessel}_PS"], amounts.get(f"{vessel}_ED")
        if end is None:
            continue
        fractions = {
            "RI": (peak - end, "PS"),
            "SD": (peak, "ED"),
            "PI": (peak - end, "TAmax"),
        }
        for index, (above, below) in fractions.items():
            printed, divisor = amounts.get(f"{vessel}_{index}"), amounts.get(f"{vessel}_{below}")
            if printed and divisor and abs(above / divisor - printed) <= _INDEX_TOLERANCE:
                witnessed.add(f"{vessel}_{index}")
    return witnessed


def read_values(frame: Frame, lines: list[TextLine]) -> list[ScreenValue]:
    """From the top down. Lengths that need a witness may yet find one in their calipers."""
    worth_reading = [
        line for line in lines if line.looks_like_a_value and not _is_cut_off(line.box, frame)
    ]
    values = [
        value for line in worth_reading[:_MOST_LINES] for value in _values_of(frame, line, lines)
    ]
    witnessed = _doppler_witnesses(values)
    return [
        replace(value, needs_witness=False) if value.printed.quantity in witnessed else value
        for value in values
    ]
