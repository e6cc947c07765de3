"""Doppler, fluid and the cervix as sections of TID 5000 (TIDs 5010, 5015, 5025 and 5026)."""

from collections import defaultdict
from collections.abc import Sequence

from highdicom import sr
from pydicom.sr.coding import Code

from fetometry.exams.exam import Exam
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Concept, Section
from fetometry.reports.sr_content import code_of, coded_names, items_of
from fetometry.reports.sr_items import CONTEXT, MODIFIER, Item, container

FETUS_ID = Code("11951-1", "LN", "Fetus ID")
_FINDINGS = Code("59776-5", "LN", "Findings")
_FINDING_SITE = Code("363698007", "SCT", "Finding Site")
_LATERALITY = Code("272741003", "SCT", "Laterality")
_ANATOMIC_IDENTIFIER = Code("112050", "DCM", "Anatomic Identifier")
_PELVIS_AND_UTERUS = Code("125011", "DCM", "Pelvis and Uterus")
_SITES = {
    Section.AMNIOTIC_SAC: Code("70847004", "SCT", "Amniotic Sac"),
    Section.FETAL_VESSELS: Code("51852003", "SCT", "Embryonic Vascular Structure"),
    Section.PELVIC_VESSELS: Code("281496003", "SCT", "Pelvic Vascular Structure"),
}


def _whose(exam: Exam, concept: Code = FETUS_ID) -> list[Item]:
    return [sr.TextContentItem(concept, exam.fetus, CONTEXT)] if exam.fetus else []


def _values(exam: Exam, names: Sequence[str]) -> list[Item]:
    return [item for name in names for item in items_of(exam, name)]


def _findings(section: Section, context: list[Item], items: list[Item]) -> list[Item]:
    site = sr.CodeContentItem(_FINDING_SITE, _SITES[section], MODIFIER)
    return container(_FINDINGS, [site, *context, *items]) if items else []


def _vessels(exam: Exam, names: Sequence[str], context: Code | None) -> list[Item]:
    by_vessel: dict[tuple[Concept | None, Concept | None], list[str]] = defaultdict(list)
    for name in names:
        by_vessel[QUANTITIES[name].site, QUANTITIES[name].side].append(name)
    items = []
    for (vessel, side), its_names in by_vessel.items():
        if vessel is None:
            items += _values(exam, its_names)
            continue
        about = _whose(exam, context) if context else []
        if side:
            about.append(sr.CodeContentItem(_LATERALITY, code_of(side), MODIFIER))
        items += container(code_of(vessel), [*about, *_values(exam, its_names)])
    return items


def _maternal(exams: Sequence[Exam], section: Section) -> tuple[Exam, list[str]]:
    """The mother's values are written once, whichever fetus's exam holds them."""

    def names_of(exam: Exam) -> list[str]:
        return [name for name in coded_names(exam, section) if QUANTITIES[name].is_maternal]

    fullest = max(exams, key=lambda exam: len(names_of(exam)))
    return fullest, names_of(fullest)


def findings(exams: Sequence[Exam]) -> list[Item]:
    sacs, fetal, pelvic = [], [], []
    for exam in exams:
        fluid = _values(exam, coded_names(exam, Section.AMNIOTIC_SAC))
        sacs += _findings(Section.AMNIOTIC_SAC, _whose(exam), fluid)
        cerebral = _vessels(exam, coded_names(exam, Section.FETAL_VESSELS), FETUS_ID)
        fetal += _findings(Section.FETAL_VESSELS, _whose(exam), cerebral)
        names = coded_names(exam, Section.PELVIC_VESSELS)
        umbilical = [name for name in names if not QUANTITIES[name].is_maternal]
        # A pelvic vessel has no fetus context, so the fetus is named as its identifier.
        pelvic += _vessels(exam, umbilical, _ANATOMIC_IDENTIFIER)
    pelvic += _vessels(*_maternal(exams, Section.PELVIC_VESSELS), context=None)
    pelvis = container(_PELVIS_AND_UTERUS, _values(*_maternal(exams, Section.PELVIS)))
    return [*sacs, *pelvis, *fetal, *_findings(Section.PELVIC_VESSELS, [], pelvic)]
