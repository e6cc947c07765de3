"""Reading the values that a scanner printed. A misread is worse than no reading."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from fetometry.model.geometry import Box, Frame
from fetometry.model.markings import PrintedValue
from fetometry.screens import names
from fetometry.screens.ocr import LINE_SIZES, QUICK, LineSize, read_line
from fetometry.screens.owners import OwnedNumber, owned_numbers
from fetometry.screens.parsing import PrintedNumber, numbers_in
from fetometry.screens.surroundings import ResultLine
from fetometry.screens.text_lines import TextLine, numbers_between_columns
from fetometry.screens.typed_words import MOST_TYPED_LINES, typed_lines

_MOST_LINES = 40
_BEYOND_DOUBT, _CERTAIN, _PROBABLE = 0.99, 0.93, 0.8
"""A reading beyond doubt stands alone. A certain one must be read alike twice, and a probable one
needs a witness and no rival as well, since no witness can vouch for a last digit."""
_SMALL_TEXT_PX, _SMALL_TEXT_DOUBT = 8, 2.5
"""The recogniser is too sure of digits this small, in which a 6 and a 5 differ by one pixel."""
_INDEX_TOLERANCE = 0.011
_DEPTH_STEP_MM, _MAY_BE_A_DEPTH = 5, 0.5
_SLOWEST_FETAL_BPM = 110
"""A slower heart is more often the mother's, as beside an ECG, than an ill fetus's."""


@dataclass(frozen=True, slots=True)
class ScreenValue:
    printed: PrintedValue
    step: float
    """What its last digit is worth."""
    needs_witness: bool
    has_known_name: bool = True
    """A length such as `Prev FL` may belong to no caliper on the screen."""
    fetus_letter: str | None = None
    age_by_size_days: int | None = None
    """The age that is printed with it. That is read only for a value that needs a witness."""
    is_unclear: bool = False
    """The screen does not settle whose it is, so it counts only beside its own caliper."""


@dataclass(frozen=True, slots=True)
class _ValueReading:
    value: ScreenValue
    certainty: float


def _is_cut_off(box: Box, frame: Frame) -> bool:
    return box.top == 0 or box.bottom >= len(frame)


def _may_be_a_setting(number: PrintedNumber) -> bool:
    """A depth or a gate has one decimal or none, and no caliper's mark before it."""
    key = names.key_of(number.name)
    is_round_depth = number.name.strip(" :=") == "D" and not number.value % _DEPTH_STEP_MM
    is_fine = number.decimals > 1 and not is_round_depth
    is_of_a_caliper = names.has_legend(number.name) or names.is_numbered(number.name)
    return not key or not (is_fine or is_of_a_caliper or key.startswith("DIST"))


def _understood(owned: OwnedNumber) -> ScreenValue | None:
    number = owned.number
    key = names.key_of(number.name)
    name = names.name_for(key, owned.vessel)
    is_plain_pulse = names.is_anyones_pulse(key) and owned.vessel is None
    if owned.is_unclear or (is_plain_pulse and number.value < _SLOWEST_FETAL_BPM):
        name = names.ownerless_name(key) or name
    has_known_name = name is not None
    # A depth or a focus is printed in whole millimetres, and a distance hardly ever.
    if name is None and number.unit == "mm" and number.decimals and not names.is_setting(key):
        name = names.DISTANCE
    if name is None or name.unit != number.unit:
        return None
    # No scanner rounds to whole centimetres or inches, so the point of 3.64 was lost.
    has_lost_point = number.printed_unit in ("cm", "in") and not number.decimals
    if has_lost_point or not name.plausible[0] <= number.value <= name.plausible[1]:
        return None
    needs_witness = name == names.DISTANCE and _may_be_a_setting(number)
    return ScreenValue(
        PrintedValue(name.quantity, number.value, name.unit),
        number.step,
        needs_witness,
        has_known_name,
        names.fetus_beside(number.name),
        is_unclear=owned.is_unclear,
    )


def _readings(line: ResultLine, size: LineSize) -> list[_ValueReading]:
    doubt_factor = _SMALL_TEXT_DOUBT if line.line.box.height <= _SMALL_TEXT_PX else 1
    readings = []
    for owned in owned_numbers(line, size):
        number, value = owned.number, _understood(owned)
        if value is None:
            continue
        certainty = min(1 - doubt_factor * (1 - number.certainty), number.name_certainty)
        # Whole millimetres may be tenths that have lost their point.
        is_whole_mm = number.printed_unit == "mm" and not number.decimals
        if is_whole_mm or number.has_unsure_start:
            certainty = min(certainty, _CERTAIN)
        readings.append(_ValueReading(value, certainty))
    return readings


def _without_garbled_names(passes: list[list[_ValueReading]]) -> list[list[_ValueReading]]:
    """`BP0 49.1` is no rival to `BPD 49.1`, if that is read twice."""
    named = Counter(
        each.value.printed for some in passes for each in some if each.value.has_known_name
    )
    confirmed = {printed.value for printed, count in named.items() if count > 1}

    def is_garbled(value: ScreenValue) -> bool:
        return not value.has_known_name and value.printed.value in confirmed

    return [[each for each in some if not is_garbled(each.value)] for some in passes]


def _digits(value: ScreenValue) -> str:
    return str(round(abs(value.printed.value) / value.step))


def _is_part_of(value: ScreenValue, other: ScreenValue) -> bool:
    """As `1.04` is of `11.04`, whose first digit was taken for a caliper's number."""
    digits, other_digits = _digits(value), _digits(other)
    is_shorter = len(digits) < len(other_digits)
    return is_shorter and digits in other_digits and value.printed.unit == other.printed.unit


def _agreed(passes: list[list[_ValueReading]]) -> list[ScreenValue]:
    """The values on which several readings of one line agree."""
    certainties = defaultdict(list)
    for readings in passes:
        for reading in dict.fromkeys(readings):
            certainties[reading.value].append(reading.certainty)
    values = []
    for value, own in certainties.items():
        others = [each for each in passes if all(reading.value != value for reading in each)]
        if any(_is_part_of(value, reading.value) for each in others for reading in each):
            continue
        rivals = [reading.certainty for each in others for reading in each]
        is_upheld = len(own) > 1 and max(rivals, default=0) < _PROBABLE
        stands_alone = max(own) >= _BEYOND_DOUBT and not rivals
        if stands_alone or (is_upheld and max(own) >= _CERTAIN):
            values.append(value)
        elif is_upheld and max(own) >= _PROBABLE and not rivals:
            values.append(replace(value, needs_witness=True))
    return values


def _values_of(line: ResultLine) -> list[ScreenValue]:
    """Read a line ever wider, until its values are sure or plainly are none."""
    passes: list[list[_ValueReading]] = []
    for size in LINE_SIZES:
        passes = _without_garbled_names([*passes, _readings(line, size)])
        values = _agreed(passes)
        read = {reading.value for readings in passes for reading in readings}
        is_settled = read == set(values) if read else not line.may_hide_a_value(size)
        if is_settled:
            break
    return [
        replace(value, age_by_size_days=line.age_by_size_days())
        if value.needs_witness and value.printed.quantity
        else value
        for value in values
    ]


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
                witnessed |= {f"{vessel}_{name}" for name in (index, below, "PS", "ED")}
    return witnessed


def with_overlooked_values(frame: Frame, lines: list[TextLine]) -> list[TextLine]:
    """The line sorter misses a few results. They pass for typed words, which are read anyway."""

    def is_result(line: TextLine) -> bool:
        numbers = numbers_in(read_line(frame, [line.box], QUICK))
        return line.depth < _MAY_BE_A_DEPTH and any(each.unit and each.decimals for each in numbers)

    overlooked = list(filter(is_result, typed_lines(frame, lines)[:MOST_TYPED_LINES]))
    overlooked += numbers_between_columns(lines)
    return [
        replace(line, looks_like_a_value=True) if line in overlooked else line for line in lines
    ]


def read_values(frame: Frame, lines: list[TextLine]) -> list[ScreenValue]:
    """From the top down. Values that need a witness may yet find one once the scan is measured."""
    worth_reading = [
        line for line in lines if line.looks_like_a_value and not _is_cut_off(line.box, frame)
    ]
    result_lines = [ResultLine(frame, line, lines) for line in worth_reading[:_MOST_LINES]]
    values = [value for line in result_lines for value in _values_of(line)]
    witnessed = _doppler_witnesses([value for value in values if not value.is_unclear])
    return [
        replace(value, needs_witness=False) if value.printed.quantity in witnessed else value
        for value in values
    ]
