"""What a visit's scans show of its day and its size, before it is linked or dated."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from fetometry.cohorts.match import Match
from fetometry.sources.dicom import headers_of, reported_values
from fetometry.sources.rough_ages import rough_ages_days


def add_what_scans_show(matches: Sequence[Match]) -> None:
    for match in matches:
        match.headers = headers_of(match.results)
        match.saved = next((group.saved for group in match.groups if group.saved), None)
        header_dates = (group.key.scan_date for group in match.groups)
        match.header_date = next(filter(None, header_dates), None)
        saved_date = match.saved.scan_date if match.saved else None
        match.scan_date = saved_date or match.scan_date or match.header_date
    ages_days = rough_ages_days(map(_typical_lengths_mm, matches))
    for match, days in zip(matches, ages_days, strict=True):
        match.size_days = days or match.size_days


def _typical_lengths_mm(match: Match) -> dict[str, float]:
    measured = defaultdict(list)
    for result in match.results:
        for name, measurement in result.measurements.items():
            if measurement.mm and not result.doubtful:
                measured[name].append(measurement.mm)
    reported = {each.quantity: each.value for each in reported_values(match.headers, None)}
    return reported | {name: median(lengths_mm) for name, lengths_mm in measured.items()}
