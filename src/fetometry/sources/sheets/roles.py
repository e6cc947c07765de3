"""What a sheet's columns can stand for, and the headings that people give them."""

from enum import IntEnum, StrEnum


class Role(StrEnum):
    """Each value is also a heading."""

    FOLDER = "folder"
    STUDY_UID = "study_uid"
    PATIENT_ID = "patient_id"
    PREGNANCY = "pregnancy"
    FETUS = "fetus"
    FETUSES = "fetuses"
    CHORIONICITY = "chorionicity"
    SEX = "sex"
    OPERATOR = "operator"
    SCAN_DATE = "scan_date"
    LMP = "lmp"
    EDD = "edd"
    EDD_BY_LMP = "edd_by_lmp"
    EDD_BY_SCAN = "edd_by_scan"
    GA = "ga"
    GA_BY_LMP = "ga_by_lmp"
    GA_BY_SCAN = "ga_by_scan"
    CONCEPTION_DATE = "conception_date"
    TRANSFER_DATE = "transfer_date"
    EMBRYO_DAYS = "embryo_days"
    CRL_DATE = "crl_date"
    BPD_CALIPERS = "bpd_calipers"
    VALUE = "value"
    """Of a quantity, whose own spellings are its headings."""
    IGNORE = "ignore"


class Preference(IntEnum):
    """Which of two columns for one role is read: the lower."""

    MAPPED = 0
    FIRST = 1
    USUAL = 2
    LOOSE = 3
    LAST_RESORT = 4


DUE_DATES = (Role.EDD, Role.EDD_BY_LMP, Role.EDD_BY_SCAN)
AGES = (Role.GA, Role.GA_BY_LMP, Role.GA_BY_SCAN)
DATES = (
    Role.SCAN_DATE,
    Role.LMP,
    *DUE_DATES,
    Role.CONCEPTION_DATE,
    Role.TRANSFER_DATE,
    Role.CRL_DATE,
)
NAMING = (Role.FOLDER, Role.STUDY_UID, Role.PATIENT_ID, Role.PREGNANCY, Role.OPERATOR)
OF_ONE_VISIT = (Role.SCAN_DATE, *AGES, Role.VALUE, Role.STUDY_UID)
MAY_REPEAT = (*DUE_DATES, *AGES)
"""Each such column makes its own claim, and the dating table chooses among them."""

# Headings are compared as sets of words, without case, punctuation, units or "of", "by" and the
# like. These abbreviations are put in place of longer phrases first.
SYNONYMS = {
    "edd": (
        "estimated date of delivery, expected date of delivery, estimated delivery date, "
        "expected delivery date, estimated date of confinement, expected date of confinement, "
        "estimated date of birth, expected date of birth, estimated due date, expected due date, "
        "due date, date due, edc, edb, eddate"
    ),
    "lmp": (
        "first day of last menstrual period, last normal menstrual period, last menstrual period, "
        "last menstrual date, last menstruation, last period, last menses, lnmp, lmpdate"
    ),
    "ga": "gestational age, gestation age, gest age, period of gestation, gestational, gestation, "
    "gest, ega, pog",
    "scan": "ultrasound scan, ultrasound, uss, usg, us, u s, sono, examination, exam",
    "number": "no, num, nr",
    "fetus": "foetus",
    "fetuses": "foetuses",
    "fetal": "foetal",
    "circumference": "circ, circum",
    "abdominal": "abdo, abd, abdomen",
    "aedf": "absent edf, absent end diastolic flow, absent flow, aedv",
    "redf": "reversed edf, reverse edf, reversed end diastolic flow, reverse end diastolic flow, "
    "reversed flow, redv",
    "aredf": "absent or reversed end diastolic flow, absent reversed end diastolic flow, "
    "absent or reversed edf, absent reversed edf, absent or reversed flow, aedf redf, a redf, "
    "aredv",
    "quadrant 1": "right upper quadrant, ruq",
    "quadrant 2": "left upper quadrant, luq",
    "quadrant 3": "right lower quadrant, rlq",
    "quadrant 4": "left lower quadrant, llq",
}

FLUID_IN_WORDS = (
    "fluid, fluid volume, amniotic fluid, amniotic fluid volume, liquor, liquor volume, "
    "liquor amnii, afv"
)

HEADINGS: dict[tuple[Role, Preference], str] = {
    (Role.FOLDER, Preference.USUAL): "directory, folder name, path, scan folder, folder path",
    (Role.STUDY_UID, Preference.USUAL): "study instance uid",
    (Role.PATIENT_ID, Preference.USUAL): (
        "mrn, medical record number, hospital number, hospital id, hosp number, patient number, "
        "pt id, pat id, pid, mother id, maternal id, patient mrn, mr number, pt number, uhid, "
        "chart number, unit number"
    ),
    (Role.PATIENT_ID, Preference.LOOSE): (
        "patient, participant, participant id, participant number, subject, subject id, "
        "subject number, study id, study number, nhs number"
    ),
    (Role.PATIENT_ID, Preference.LAST_RESORT): "id, record id, case id, case number",
    (Role.PREGNANCY, Preference.USUAL): "pregnancy id, preg id",
    (Role.PREGNANCY, Preference.LOOSE): "pregnancy number, preg number",
    (Role.FETUS, Preference.USUAL): "fetus id, fetus label, fetal id, twin id, twin label",
    (Role.FETUS, Preference.LOOSE): (
        "twin, baby, twin number, fetus number, triplet, twin a b, twin 1 2, fetus a b, which twin"
    ),
    (Role.FETUSES, Preference.USUAL): "number fetuses, fetus count, n fetuses, number babies",
    (Role.FETUSES, Preference.LOOSE): (
        "plurality, twins, multiple, multiple pregnancy, twin pregnancy, pregnancy type"
    ),
    (Role.CHORIONICITY, Preference.USUAL): "twin type, placentation",
    (Role.SEX, Preference.USUAL): "fetal sex, fetus sex, baby sex, fetal gender",
    (Role.OPERATOR, Preference.USUAL): "sonographer, operator name, operator id, sonographer name",
    (Role.OPERATOR, Preference.LOOSE): "examiner, scanned, performed",
    (Role.SCAN_DATE, Preference.USUAL): "study date, date scanned, scan date time",
    (Role.SCAN_DATE, Preference.LOOSE): "visit date, date seen, clinic date",
    (Role.SCAN_DATE, Preference.LAST_RESORT): "date",
    (Role.LMP, Preference.USUAL): "lmp date, first day lmp",
    (Role.EDD, Preference.FIRST): (
        "agreed edd, final edd, working edd, best edd, clinical edd, established edd, "
        "assigned edd, confirmed edd, official edd"
    ),
    (Role.EDD, Preference.USUAL): (
        "edd, edd date, booking edd, original edd, edd crl, edd dating scan, edd first scan, "
        "edd ivf, due"
    ),
    (Role.EDD, Preference.LOOSE): "revised edd, corrected edd, new edd",
    (Role.EDD_BY_LMP, Preference.USUAL): "edd dates, menstrual edd",
    (Role.EDD_BY_SCAN, Preference.USUAL): "edd aua, edd cua, edd biometry, edd size",
    (Role.GA, Preference.LOOSE): (
        "ga, ga visit, ga today, clinical ga, ga edd, ga crl, current ga, agreed ga, weeks pregnant"
    ),
    (Role.GA_BY_LMP, Preference.USUAL): "ga dates, menstrual age",
    (Role.GA_BY_SCAN, Preference.USUAL): (
        "aua, cua, ga aua, ga cua, ga biometry, ga size, scan age, composite ga"
    ),
    (Role.CONCEPTION_DATE, Preference.USUAL): (
        "conception, ovulation date, insemination date, iui date, fertilisation date, "
        "fertilization date, egg collection, egg collection date, egg retrieval date, "
        "oocyte retrieval date, retrieval date, opu date"
    ),
    (Role.TRANSFER_DATE, Preference.USUAL): (
        "transfer, embryo transfer, embryo transfer date, et date, fet date, ivf transfer, "
        "ivf transfer date, ivf et date, frozen embryo transfer date"
    ),
    (
        Role.EMBRYO_DAYS,
        Preference.USUAL,
    ): "embryo age, embryo day, transfer day, embryo age transfer, embryo stage",
    (Role.CRL_DATE, Preference.USUAL): "crl scan date, dating scan date, date crl measured",
    (Role.BPD_CALIPERS, Preference.USUAL): "bpd convention, bpd method, bpd callipers",
    (Role.IGNORE, Preference.USUAL): (
        "dob, birth date, maternal dob, mother dob, maternal birth date, delivery date, "
        "maternal age, mother age, bmi, ga delivery, ga birth, next appointment, next visit, "
        "next scan, next scan date, consent date, enrolment date, enrollment date, booking date, "
        "report date, entry date, date entered"
    ),
    # It is the mother's, unless its cells show otherwise.
    (Role.IGNORE, Preference.LOOSE): "age",
}
