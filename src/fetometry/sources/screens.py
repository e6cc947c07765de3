"""What the scanner printed on an exam's screens, as observations and dating claims."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from math import nan
from statistics import median

from fetometry.model.claims import DatingClaim, DatingMethod
from fetometry.model.errors import UsageError
from fetometry.model.markings import ANYONES_PULSE, Naming, PrintedValue
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Observation, Source, StatedRange
from fetometry.model.quantities import QUANTITIES
from fetometry.model.scan_notices import PRINTED_UNCLEAR
from fetometry.model.units import Flow
from fetometry.model.vocabulary import BpdConvention, CrlFormula, Verdict
from fetometry.results import Result
from fetometry.sources.typed import crl_claim

NOT_ASSESSED = NoticeKind(
    "printed-not-assessed", "The screens also print {values}. These are not assessed."
)
WHOSE_SCREENS = NoticeKind(
    "printed-for-no-fetus",
    "The screens print {values}. Nothing says for which fetus, so these are not used.",
)
BANNERS_DIFFER = NoticeKind(
    "banners-differ", "The screens' banners give different ages, so none of them is used."
)


def _passed(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.review != Verdict.REJECTED]


def _printed(results: Sequence[Result]) -> list[PrintedValue]:
    """Each named value once, though a box may repeat it on every later screen.

    Such a box may also hold a mean or an old value, so values beside their own calipers come first.
    """
    everywhere: dict[PrintedValue, None] = {}
    with_calipers: dict[PrintedValue, None] = {}
    for result in _passed(results):
        drawn = {each.quantity for each in result.calipers if each.named_by == Naming.PRINTED}
        for value in result.printed:
            if value.quantity is None:
                continue
            everywhere[value] = None
            if value.quantity in drawn:
                with_calipers[value] = None
    drawn_names = {value.quantity for value in with_calipers}
    return [*with_calipers, *(each for each in everywhere if each.quantity not in drawn_names)]


def printed_values(
    results: Sequence[Result], bpd_convention: BpdConvention | None
) -> list[Observation]:
    """Those of one fetus's screens. A screen never says where a BPD's calipers belong."""
    values = [
        Observation(
            value.quantity,
            abs(value.value),  # Flow away from the probe is printed as negative.
            Source.SCREEN,
            calipers=bpd_convention if value.quantity == "BPD" else None,
        )
        for value in _printed(results)
        if value.quantity in QUANTITIES
    ]
    return values + [Observation("UA_EDF", flow.value, Source.SCREEN) for flow in _flows(results)]


def doubtful_pulses(results: Sequence[Result]) -> tuple[StatedRange, ...]:
    """Slow heart rates that may be the mother's. They give a possible flag, and no value."""
    pulses = (each for each in _printed(results) if each.quantity == ANYONES_PULSE)
    return tuple(
        StatedRange("FHR", each.value, each.value, f"a plain {each.in_words}", is_sure=False)
        for each in pulses
    )


def _flows(results: Sequence[Result]) -> list[Flow]:
    flows = set()
    for result in _passed(results):
        printed = {value.quantity: value.value for value in result.printed}
        flows.add(Flow.of_velocities(printed.get("UA_PS", nan), printed.get("UA_ED", nan)))
    return sorted(filter(None, flows))


def screens_name_several(results: Sequence[Result]) -> bool:
    """Scanners call a singleton `Fetus A` too, so only a later letter tells of twins."""
    return any(result.printed_fetus not in (None, "A") for result in _passed(results))


def _banner_ages(results: Sequence[Result]) -> set[int]:
    return {result.banner_age_days for result in _passed(results) if result.banner_age_days}


def screen_claims(
    results: Sequence[Result], visit: date | None, crl_formula: CrlFormula
) -> list[DatingClaim]:
    """The banner's age, if every screen gives the same, and the age by a printed CRL."""
    claims = []
    ages_days = _banner_ages(results)
    if len(ages_days) == 1:
        claims.append(
            DatingClaim.of_age(DatingMethod.STATED_AGE, ages_days.pop(), Source.SCREEN, visit)
        )
    crls_mm = [value.value for value in _printed(results) if value.quantity == "CRL"]
    if crls_mm:
        # A CRL that the formula does not cover is still listed, as a value.
        with suppress(UsageError):
            claims.append(crl_claim(median(crls_mm), crl_formula, Source.SCREEN, visit))
    return claims


def screen_notices(results: Sequence[Result], is_unassigned: bool) -> list[Notice]:
    """What the screens hold that is not used."""
    unused = tuple(
        value.in_words
        for value in _printed(results)
        if is_unassigned or value.quantity not in QUANTITIES
    )
    on_scans = (notice for result in _passed(results) for notice in result.notices)
    unclear = {str(each): each for each in on_scans if each.code == PRINTED_UNCLEAR.code}
    notices = list(unclear.values())
    if unused:
        kind = WHOSE_SCREENS if is_unassigned else NOT_ASSESSED
        notices.append(kind(values=unused))
    if len(_banner_ages(results)) > 1:
        notices.append(BANNERS_DIFFER())
    return notices
