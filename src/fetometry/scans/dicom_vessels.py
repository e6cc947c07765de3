"""Which quantity an SR's item is, where that depends on its vessel and side."""

from collections.abc import Mapping
from typing import NamedTuple

from fetometry.model import quantities
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Quantity

SITE_MODIFIERS = ("363698007", "G-C0E3", "272741003", "G-C171")
"""Finding Site and Laterality."""
END_DIASTOLIC = "11653-3"
_VESSELS = {each.site.code: each.site.code for each in QUANTITIES.values() if each.site} | {
    "T-F1810": quantities.UMBILICAL_ARTERY.code,
    "T-45600": quantities.MIDDLE_CEREBRAL_ARTERY.code,
    "T-46820": quantities.UTERINE_ARTERY.code,
}
_SIDES: Mapping[str, str] = {
    **dict.fromkeys((quantities.LEFT.code, "G-A101"), quantities.LEFT.code),
    **dict.fromkeys((quantities.RIGHT.code, "G-A100"), quantities.RIGHT.code),
}
_BY_CODES = {
    (each.concept.code, each.site and each.site.code, each.side and each.side.code): each
    for each in QUANTITIES.values()
}


class Site(NamedTuple):
    vessel: str | None = None
    side: str | None = None

    def narrowed(self, codes: list[str]) -> "Site":
        """By an item's own name and modifiers, whose codes may be the retired ones."""
        vessel = next((_VESSELS[code] for code in codes if code in _VESSELS), self.vessel)
        side = next((_SIDES[code] for code in codes if code in _SIDES), self.side)
        return Site(vessel, side)

    def quantity(self, code: str) -> Quantity | None:
        keys = (code, self.vessel, self.side), (code, self.vessel, None), (code, None, None)
        return next((_BY_CODES[key] for key in keys if key in _BY_CODES), None)
