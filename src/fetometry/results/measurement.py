"""One length or ratio, with its interval."""

from dataclasses import dataclass

from fetometry.serialising import Record

_SMALLEST_PERCENTAGE = 10
"""A ratio below this is a fraction, and is shown with a further digit."""
Interval = tuple[float, float]


def interval(centre: float | None, margin: float | None) -> Interval | None:
    if centre is None or margin is None:
        return None
    return round(centre * (1 - margin), 3), round(centre * (1 + margin), 3)


@dataclass(frozen=True, slots=True)
class Measurement:
    """One value of a `Result`: a length or a ratio.

    Attributes:
        px: A length in pixels, or None for a ratio.
        mm: The same in millimetres, or None if the scan has no scale.
        value: A ratio, or None for a length. The cephalic index is in percent.
        margin: Half the width of the 95% interval, as a share of the measurement. It is None
            if the shape was drawn in review, or if the engine gives no interval.
        spread: The standard deviation over a clip's good frames, as a share of the measurement.

    Example:
        >>> hc = fetometry.Measurement(px=1200, mm=180, margin=0.03)
        >>> hc.ci95, hc.text()
        ((174.6, 185.4), '180.0 ±5.4 mm')
    """

    px: float | None = None
    mm: float | None = None
    value: float | None = None
    margin: float | None = None
    spread: float | None = None

    @property
    def amount(self) -> float:
        """Millimetres if known, otherwise pixels, or the ratio."""
        return self.mm or self.px or self.value or 0.0

    @property
    def unit(self) -> str:
        """That of `amount`. A ratio has none."""
        if self.mm:
            return "mm"
        return "px" if self.px else ""

    @property
    def ci95(self) -> Interval | None:
        """The 95% interval of `amount`."""
        return interval(self.amount, self.margin)

    def text(self, interval: bool = True) -> str:
        """For people, with the 95% interval unless `interval` is false."""
        digits = 2 if self.value and self.value < _SMALLEST_PERCENTAGE else 1
        margin = f" ±{self.amount * self.margin:.{digits}f}" if interval and self.margin else ""
        return f"{self.amount:.{digits}f}{margin} {self.unit}".rstrip()

    def to_dict(self) -> Record:
        """As it appears in a result's JSON."""
        shares = {"margin": self.margin, "spread": self.spread}
        if self.px is None:
            return {"value": self.value, "ci95": self.ci95} | shares
        return {
            "px": self.px,
            "mm": self.mm,
            "ci95_px": interval(self.px, self.margin),
            "ci95_mm": interval(self.mm, self.margin),
        } | shares
