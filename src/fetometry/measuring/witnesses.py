"""What bears out a printed value that was read alike twice, but not with certainty.

A witness only ever speaks for a value. One that disagrees proves nothing, since scanners use many
formulas, and it must not hide a fetus that really is abnormal.
"""

from itertools import product

from fetometry.model.biometry import biometry
from fetometry.model.geometry import Scale, Shapes, transformed
from fetometry.screens.printed import ScreenValue

_HADLOCK_KEYWORDS = {"BPD": "bpd_outer_inner_mm", "HC": "hc_mm", "AC": "ac_mm", "FL": "fl_mm"}
_MOST_AGE_GAP_SHARE = 0.04
"""Published charts differ by about this much in the age that they give for one length."""
_MOST_WEIGHT_GAP_SHARE = 0.004
"""The lengths are rounded when they are printed, but not when the weight is worked out."""
_MOST_GAP_FROM_OURS = 0.05
_DAYS_PER_WEEK = 7


def _fits_its_age(value: ScreenValue) -> bool:
    from fetometry.obstetrics.age import crl_age_days, hadlock_age_weeks

    quantity, mm = value.printed.quantity, value.printed.value
    if value.age_by_size_days is None:
        return False
    if quantity == "CRL":
        days = float(crl_age_days(mm))
    elif quantity in _HADLOCK_KEYWORDS:
        days = _DAYS_PER_WEEK * float(hadlock_age_weeks(**{_HADLOCK_KEYWORDS[quantity]: mm}))
    else:
        return False
    return abs(days / value.age_by_size_days - 1) <= _MOST_AGE_GAP_SHARE


def _borne_out_by_weight(amounts: dict[str | None, float]) -> set[str]:
    """The printed weight, and the lengths from which one of Hadlock's formulas gives it."""
    from fetometry.obstetrics.weight import hadlock_weight_g

    for head, diameter in product((["HC"], []), (["BPD"], [])):
        lengths = ["AC", "FL", *head, *diameter]
        if not amounts.keys() >= {"EFW", *lengths}:
            continue
        grams = hadlock_weight_g(**{_HADLOCK_KEYWORDS[name]: amounts[name] for name in lengths})
        if abs(float(grams) / amounts["EFW"] - 1) <= _MOST_WEIGHT_GAP_SHARE:
            return {"EFW", *lengths}
    return set()


def _fits_ours(value: ScreenValue, ours_mm: dict[str, float]) -> bool:
    our_mm = ours_mm.get(value.printed.quantity or "")
    return our_mm is not None and abs(value.printed.value / our_mm - 1) <= _MOST_GAP_FROM_OURS


def witnessed(values: list[ScreenValue], ours: Shapes, scale: Scale | None) -> list[bool]:
    """Whether each value counts without a caliper. `scale` must not come from these values."""
    if not any(value.needs_witness for value in values):
        return [True] * len(values)
    by_weight = _borne_out_by_weight({each.printed.quantity: each.printed.value for each in values})
    quantities = [value.printed.quantity for value in values]
    ours_mm = biometry(transformed(ours, scale.to_mm)) if scale else {}
    return [
        not value.needs_witness
        or (quantity in by_weight and quantities.count(quantity) == 1)
        or _fits_its_age(value)
        or _fits_ours(value, ours_mm)
        for value, quantity in zip(values, quantities, strict=True)
    ]
