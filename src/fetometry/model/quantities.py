"""The one table of what an exam can hold, whoever measured it.

Columns, typed options, a sheet's headings, SR items and charts all follow it. How an image
shows a quantity, if it does, is in `anatomy.py` under the same name.
"""

import math
from itertools import product
from operator import eq, ge, gt, le, lt

from fetometry.model.flags import Bound, FixedLimits, FlagCode, Tail
from fetometry.model.quantity import Concept, Pooling, Quantity, Section
from fetometry.model.units import BEATS_PER_MINUTE, CM_PER_SECOND, FLOW, INDEX, MILLIMETRES, Flow

_MAX_DOPPLER_GAP = 0.3
"""Our own limit. An index varies from beat to beat, and along the vessel."""
_AFTER_THE_FIRST_TRIMESTER = (14, math.inf)

UMBILICAL_ARTERY = Concept("50536004", "Umbilical Artery", "SCT")
MIDDLE_CEREBRAL_ARTERY = Concept("17232002", "Middle Cerebral Artery", "SCT")
UTERINE_ARTERY = Concept("91079009", "Uterine Artery", "SCT")
LEFT, RIGHT = Concept("7771000", "Left", "SCT"), Concept("24028007", "Right", "SCT")
PEAK_SYSTOLIC = Concept("11726-7", "Peak Systolic Velocity")
PRIVATE_SCHEME = "99FETOMETRY"
_PI = Concept("12008-9", "Pulsatility Index")
_UMBILICAL = ("UA", "umb", "umb a", "umbilical", "umbilical artery")
_CEREBRAL = ("MCA", "middle cerebral", "middle cerebral artery")
_UTERINE = ("UtA", "uta", "ut", "uterine", "uterine artery", "uterine arteries")
_FLOW_WORDS = ("EDF", "AEDF", "REDF", "AREDF", "end-diastolic flow")
_PI_WORDS = ("PI", "pulsatility index", "Doppler PI")


def _spellings(*parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(" ".join(words) for words in product(*parts))


def _uterine_pi(name: str, title: str, side: Concept | None, sides: tuple[str, ...]) -> Quantity:
    return Quantity(
        name,
        title,
        INDEX,
        (0.2, 6),
        _PI,
        Section.PELVIC_VESSELS,
        UTERINE_ARTERY,
        _spellings(sides, _UTERINE, _PI_WORDS),
        side=side,
        max_repeat_gap=_MAX_DOPPLER_GAP,
        is_maternal=True,
        abnormal=Tail.HIGH,
    )


_TABLE = (
    Quantity(
        "HC",
        "Head circumference",
        MILLIMETRES,
        (30, 420),
        Concept("11984-2", "Head Circumference"),
    ),
    Quantity(
        "BPD",
        "Biparietal diameter",
        MILLIMETRES,
        (8, 120),
        Concept("11820-8", "Biparietal Diameter"),
    ),
    Quantity(
        "OFD",
        "Occipitofrontal diameter",
        MILLIMETRES,
        (10, 150),
        Concept("11851-3", "Occipital-Frontal Diameter"),
    ),
    Quantity(
        "AC",
        "Abdominal circumference",
        MILLIMETRES,
        (30, 460),
        Concept("11979-2", "Abdominal Circumference"),
    ),
    Quantity(
        "FL",
        "Femur length",
        MILLIMETRES,
        (3, 95),
        Concept("11963-6", "Femur Length"),
        spellings=("femur",),
    ),
    Quantity(
        "CRL",
        "Crown-rump length",
        MILLIMETRES,
        (1, 120),
        Concept("11957-8", "Crown Rump Length"),
        Section.EARLY_GESTATION,
        spellings=_spellings(("dating", "dating scan", "booking", "first trimester"), ("CRL",)),
    ),
    Quantity(
        "NT",
        "Nuchal translucency",
        MILLIMETRES,
        (0.5, 20),
        Concept("33069-6", "Nuchal Translucency"),
        Section.EARLY_GESTATION,
        pooling=Pooling.LARGEST,
        abnormal=Tail.HIGH,
        limits=FixedLimits("under 3.5 mm", (Bound(FlagCode.INCREASED_NT, ge, 3.5, "increased"),)),
    ),
    Quantity(
        "HL",
        "Humerus length",
        MILLIMETRES,
        (3, 90),
        Concept("11966-9", "Humerus length"),
        Section.LONG_BONES,
        spellings=("humerus",),
        other_option="--humerus",
    ),
    Quantity(
        "TCD",
        "Transcerebellar diameter",
        MILLIMETRES,
        (5, 70),
        Concept("11863-8", "Trans Cerebellar Diameter"),
        Section.CRANIUM,
        spellings=("cerebellum", "transverse cerebellar diameter", "cerebellar diameter"),
        other_option="--cerebellum",
    ),
    Quantity(
        "ventricle",
        "Lateral ventricle",
        MILLIMETRES,
        (2, 60),
        Concept("12171-5", "Lateral Ventricle width"),
        Section.CRANIUM,
        spellings=("Vp", "ventricular atrium", "lateral ventricle width", "lateral ventricles"),
        pooling=Pooling.LARGEST,
        abnormal=Tail.HIGH,
        limits=FixedLimits(
            "under 10 mm", (Bound(FlagCode.VENTRICULOMEGALY, ge, 10, "ventriculomegaly"),)
        ),
    ),
    Quantity(
        "UA_PI",
        "Umbilical artery PI",
        INDEX,
        (0.2, 10),
        _PI,
        Section.PELVIC_VESSELS,
        UMBILICAL_ARTERY,
        _spellings(_UMBILICAL, _PI_WORDS),
        max_repeat_gap=_MAX_DOPPLER_GAP,
        abnormal=Tail.HIGH,
    ),
    Quantity(
        "UA_RI",
        "Umbilical artery RI",
        INDEX,
        (0.2, 2),
        Concept("12023-8", "Resistivity Index"),
        Section.PELVIC_VESSELS,
        UMBILICAL_ARTERY,
        _spellings(_UMBILICAL, ("RI", "resistance index")),
        max_repeat_gap=_MAX_DOPPLER_GAP,
        abnormal=Tail.HIGH,
    ),
    Quantity(
        "UA_SD",
        "Umbilical artery S/D",
        INDEX,
        (1, 50),
        Concept("12144-2", "Systolic to Diastolic Velocity Ratio"),
        Section.PELVIC_VESSELS,
        UMBILICAL_ARTERY,
        _spellings(_UMBILICAL, ("S/D", "S/D ratio")),
        max_repeat_gap=_MAX_DOPPLER_GAP,
        abnormal=Tail.HIGH,
    ),
    Quantity(
        "UA_EDF",
        "Umbilical end-diastolic flow",
        FLOW,
        (1, 3),
        Concept("EDF", "End-diastolic flow", PRIVATE_SCHEME),
        Section.PELVIC_VESSELS,
        UMBILICAL_ARTERY,
        ("UA flow", *_spellings(("", *_UMBILICAL), _FLOW_WORDS)),
        pooling=Pooling.LARGEST,
        other_option="--ua-flow",
        limits=FixedLimits(
            "present",
            (
                Bound(FlagCode.ABSENT_FLOW, eq, Flow.ABSENT, "absent flow"),
                Bound(FlagCode.REVERSED_FLOW, eq, Flow.REVERSED, "reversed flow"),
            ),
        ),
    ),
    Quantity(
        "MCA_PI",
        "Middle cerebral PI",
        INDEX,
        (0.3, 5),
        _PI,
        Section.FETAL_VESSELS,
        MIDDLE_CEREBRAL_ARTERY,
        _spellings(_CEREBRAL, _PI_WORDS),
        max_repeat_gap=_MAX_DOPPLER_GAP,
        abnormal=Tail.LOW,
    ),
    Quantity(
        "MCA_PS",
        "Middle cerebral peak velocity",
        CM_PER_SECOND,
        (5, 200),
        PEAK_SYSTOLIC,
        Section.FETAL_VESSELS,
        MIDDLE_CEREBRAL_ARTERY,
        _spellings(_CEREBRAL, ("PSV", "Vmax", "peak systolic velocity")),
        pooling=Pooling.LARGEST,
        other_option="--mca-psv",
        abnormal=Tail.HIGH,
    ),
    Quantity(
        "CPR",
        "Cerebroplacental ratio",
        INDEX,
        (0.1, 6),
        Concept("131009", "Cerebroplacental ratio", "DCM"),
        Section.FETAL_VESSELS,
        max_repeat_gap=_MAX_DOPPLER_GAP,
        abnormal=Tail.LOW,
    ),
    _uterine_pi("UtA_PI", "Mean uterine PI", None, ("", "mean", "average")),
    _uterine_pi("UtA_left_PI", "Left uterine PI", LEFT, ("left", "lt", "l")),
    _uterine_pi("UtA_right_PI", "Right uterine PI", RIGHT, ("right", "rt", "r")),
    Quantity(
        "DVP",
        "Deepest pocket",
        MILLIMETRES,
        (0, 250),
        Concept("11832-3", "Largest amniotic fluid pocket"),
        Section.AMNIOTIC_SAC,
        spellings=(
            *("MVP", "SDP", "SDVP", "single deepest pocket"),
            *_spellings(("deepest", "maximum", "max"), ("vertical pocket", "pool", "pool depth")),
        ),
        pooling=Pooling.LARGEST,
        usual_mm=50,
        limits=FixedLimits(
            "20 to under 80 mm",
            (
                Bound(FlagCode.OLIGOHYDRAMNIOS, lt, 20, "oligohydramnios"),
                Bound(FlagCode.POLYHYDRAMNIOS, ge, 80, "polyhydramnios"),
            ),
            _AFTER_THE_FIRST_TRIMESTER,
        ),
    ),
    Quantity(
        "AFI",
        "Amniotic fluid index",
        MILLIMETRES,
        (0, 600),
        Concept("11627-7", "Amniotic Fluid Index"),
        Section.AMNIOTIC_SAC,
        max_repeat_gap=_MAX_DOPPLER_GAP,
        usual_mm=140,
        limits=FixedLimits(
            "over 50 to under 240 mm",
            (
                Bound(FlagCode.OLIGOHYDRAMNIOS, le, 50, "oligohydramnios"),
                Bound(FlagCode.POLYHYDRAMNIOS, ge, 240, "polyhydramnios"),
            ),
            _AFTER_THE_FIRST_TRIMESTER,
        ),
    ),
    Quantity(
        "FHR",
        "Fetal heart rate",
        BEATS_PER_MINUTE,
        (40, 320),
        Concept("11948-7", "Fetal Heart Rate"),
        Section.FETUS_SUMMARY,
        spellings=("heart rate",),
        max_repeat_gap=0.2,
        other_option="--heart-rate",
        limits=FixedLimits(
            "110 to 160 bpm",
            (
                Bound(FlagCode.BRADYCARDIA, lt, 110, "bradycardia"),
                Bound(FlagCode.TACHYCARDIA, gt, 160, "tachycardia"),
            ),
            _AFTER_THE_FIRST_TRIMESTER,
        ),
    ),
    Quantity(
        "cervix",
        "Cervical length",
        MILLIMETRES,
        (0, 70),
        Concept("11961-0", "Cervix Length"),
        Section.PELVIS,
        spellings=("cervix length", "Cx length"),
        pooling=Pooling.SMALLEST,
        is_maternal=True,
        usual_mm=35,
        abnormal=Tail.LOW,
        limits=FixedLimits(
            "over 25 mm", (Bound(FlagCode.SHORT_CERVIX, le, 25, "short"),), weeks=(0, 24)
        ),
    ),
)
QUANTITIES = {quantity.name: quantity for quantity in _TABLE}
