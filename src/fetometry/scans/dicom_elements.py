"""A dataset's values by their expected type. A damaged file can hold anything under any tag."""

import math

from pydicom import Dataset, Sequence
from pydicom.multival import MultiValue


def whole_number_of(dataset: Dataset, keyword: str, default: int | None = None) -> int:
    """Raises `ValueError` if it is no whole number, or is missing and has no default."""
    value = dataset.get(keyword)
    if value in (None, "") and default is not None:
        return default
    if not isinstance(value, int | float | str):
        raise ValueError(f"{keyword} is not a number")
    return int(value)


def positive_number(value: object) -> float | None:
    """Without its sign, or None if it is zero or no finite number."""
    if not isinstance(value, int | float | str):
        return None
    try:
        number = abs(float(value))
    except ValueError:
        return None
    return number if 0 < number < math.inf else None


def values_of(dataset: Dataset, keyword: str) -> list[object]:
    value = dataset.get(keyword)
    if isinstance(value, MultiValue | list):
        return list(value)
    return [value] if value else []


def texts_of(dataset: Dataset, keyword: str) -> list[str]:
    return [str(value) for value in values_of(dataset, keyword)]


def items_of(dataset: Dataset, keyword: str) -> list[Dataset]:
    """A sequence's items. Raises `ValueError` if the element holds something else."""
    value = dataset.get(keyword)
    if value and not isinstance(value, Sequence):
        raise ValueError(f"{keyword} is not a sequence")
    return list(value or ())
