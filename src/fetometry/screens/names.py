"""The names that scanners print for what was measured, and the values that a fetus can have."""

import re
from dataclasses import dataclass, replace

from fetometry.model.markings import ANYONES_PULSE
from fetometry.model.quantities import QUANTITIES
from fetometry.screens.vessels import MATERNAL_VESSELS, vessel_named


@dataclass(frozen=True, slots=True)
class PrintedName:
    quantity: str | None
    unit: str
    plausible: tuple[float, float]


def _known(quantity: str) -> PrintedName:
    return PrintedName(quantity, QUANTITIES[quantity].unit.symbol, QUANTITIES[quantity].plausible)


def _length(quantity: str | None, least_mm: float, most_mm: float) -> PrintedName:
    return PrintedName(quantity, "mm", (least_mm, most_mm))


DISTANCE = _length(None, 0.3, 500)
CIRCUMFERENCES = ("HC", "AC", "TC", "CC")
CHEST_LENGTHS = {
    "TC": "the chest's circumference",
    "CC": "the heart's circumference",  # A scanner that prints CC means the head's.
    "thorax_diameter": "the chest's diameter",
    "heart_diameter": "the heart's diameter",
}
"""Each one's quantity, and its name in words."""
OTHER_LONG_BONES = {"HL": "humerus"} | {
    name: name for name in ("tibia", "fibula", "radius", "ulna", "clavicle", "foot")
}
"""Each one's quantity, and its name in words."""
HEART_RATE = _known("FHR")

# Spellings are written as `key_of` gives them. English comes first, then other languages.
# LV is left out, since it is also the heart's left ventricle.
_SPELLINGS = {
    _known("BPD"): "BPD DBP BIP BPDOO BPDOI",
    _known("OFD"): "OFD 0FD QFD FOD DOF DFO FRO",
    _known("HC"): "HC KU PC HEADCIRC",
    _length("HC", 70, 400): "CC",  # Anything shorter is a corpus callosum.
    _known("AC"): "AC AU CA PA ABDCIRC",
    _known("FL"): "FL FEMUR FEM LF CF FEMURLENGTH FEMORE",
    _known("CRL"): "CRL LCC SSL LCN CCN",
    _known("HL"): "HL HUM HUMERUS LH LO HUMER HUMERO OMERO",
    _length("tibia", 3, 90): "TIBIA TIB",
    _length("fibula", 3, 90): "FIBULA FIB",
    _length("radius", 3, 80): "RADIUS RAD",
    _length("ulna", 3, 85): "ULNA",
    _length("clavicle", 3, 60): "CLAV CLAVICLE",
    _length("foot", 3, 110): "FOOT FOOTLENGTH",
    _length("kidney", 3, 90): "KIDNEY KIDNEYL KIDNEYLENGTH RENALL RENALLENGTH",
    _length("TAD", 8, 150): "TAD ATD TTD DAT",
    _length("APAD", 8, 150): "APAD ASD APTD",
    _length(
        "TC", 20, 400
    ): "TC THC THCIRC THORC THORCIRC THORAXC THORAXCIRC THORACICCIRC CHESTCIRC",
    _length("CC", 8, 250): "HRTC HRTCIRC HEARTC HEARTCIRC CARDCIRC CARDIACCIRC",
    _length("thorax_diameter", 8, 150): "THD THAP THTRANS THORAXD THORAXAP THORAXTRANS THORAXDIAM",
    _length("heart_diameter", 3, 90): "HRTD HRTAP HRTTRANS HEARTD HEARTAP HEARTTRANS HEARTDIAM",
    _known("TCD"): "TCD CEREB CEREBELLUM CER DTC CEREBD",
    _known("NT"): "NT TN CN",
    _length("nuchal_fold", 0.5, 25): "NF NUCHFOLD NUCHALFOLD",
    _length("cisterna_magna", 0.5, 30): "CM CISTMAG CISTERNAMAGNA",
    _known("ventricle"): "VP LATVENT LATV LVW VENT VENTRICLE LATVENTRICLE ATRIUM",
    _known("cervix"): "CERVIX CX CXLENGTH CERVIXL CERVICALLENGTH CERVIXLENGTH CERVLENGTH",
    _known("AFI"): "AFI ILA FWI",
    _known("DVP"): "DVP MVP SDP MAXVP AFPOCKET POCKET",
    **{_length(f"Q{number}", 0, 250): f"Q{number} AFIQ{number}" for number in (1, 2, 3, 4)},
    PrintedName(
        "EFW", "g", (20, 7000)
    ): "EFW EPW EFBW FW PFE EPF SFG PFS EFWC WEIGHT GEWICHT POIDS PESO",
    HEART_RATE: "FHR HR FC FETALHR HEARTRATE FCF FHF RCF BCF",
    _known("CPR"): "CPR",
    DISTANCE: "D DIST DISTANCE C CIRC",
}
_NAMES = {key: name for name, keys in _SPELLINGS.items() for key in keys.split()}
_DOPPLER_SPELLINGS = {
    # A capital I and a small l look alike in most fonts.
    PrintedName("PI", "", (0.1, 10)): "PI PL IP",
    PrintedName("RI", "", (0.1, 2)): "RI RL IR",
    PrintedName("SD", "", (1, 50)): "S/D 5/D",
    PrintedName("PS", "cm/s", (-250, 250)): "PS PSV VMAX VS VPS VSM",
    PrintedName("ED", "cm/s", (-150, 150)): "ED EDV VED VD VTD VFD",
    PrintedName("MD", "cm/s", (-150, 150)): "MD MDV VMIN",
    PrintedName("TAmax", "cm/s", (-200, 200)): "TAMAX TAPV TAMX TAP MNV VMPEAK",
    HEART_RATE: "HR FC",
}
_DOPPLER_NAMES = {key: name for name, keys in _DOPPLER_SPELLINGS.items() for key in keys.split()}
_SETTING = re.compile("DEPTH|SIZE|GATE|SV|FOCUS|FOC|ZOOM|PROF|TIEFE|HZ")
_LEGEND = re.compile(r"[\W_]*(?:[xXoO](?= [A-Z])|[xX](?![a-z])|[1-9](?![.,\d]|/D))?[\W_]*")
"""A caliper's own mark or number, which comes before its name. A + is often misread as ÷ or 十."""
_REPEAT = re.compile(r"(?<=[A-Za-z])(?:[1-5]| [1-5](?= ?[:=]))\W*$")
"""As in `FL2`. A digit that stands apart may have come off the front of the value."""
_FETUS = re.compile(r"(?<=[A-Za-z\d)])(?: ?[(\[]([AB])[)\]]|[ -]([AB])\W*$)")
"""As in `FL (B)`. `(c)` means calculated, so a third fetus's letter is not looked for."""
_FETUS_BEFORE = re.compile(r"^[^A-Za-z]*?[(\[]([AB])[)\]]")
"""As in `[B] FL`."""
_SIDE = re.compile(
    r"^(?:LT|RT|LEFT|RIGHT|L|R)(?=FL$|FEM|HL$|HUM|TIB|FIB|RAD|ULNA|CLAV|FOOT|KIDNEY|RENAL|LATV|VP$)"
)
_BAR_FOR_AN_I = re.compile(r"(?<=[PR])\|")
_NO_BONE_ALONE = ("LH", "LO", "RAD", "FIB", "FOOT")
"""Typed, these may be a left hand or ovary, a radiologist, a fibroid, or how a leg points."""


def has_legend(words: str) -> bool:
    legend = _LEGEND.match(_ascii(words))
    return bool(legend and legend.group().strip())


def _ascii(words: str) -> str:
    return re.sub(r"[^ -~]", "+", words)


def _joined(words: str) -> str:
    return _SIDE.sub("", re.sub(r"[^A-Z0-9/]", "", _BAR_FOR_AN_I.sub("I", words).upper()))


def key_of(words: str) -> str:
    """A name without its legend, its remarks, its number or letter, its spaces and its case.

    >>> key_of("+ OFD (HC) ")
    'OFD'
    """
    words = _LEGEND.sub("", _FETUS_BEFORE.sub("", _ascii(words)), count=1)
    words = re.sub(r"\(.*?(\)|$)|\[.*?(\]|$)", "", words)
    words = re.sub(r"(?<=\w) +(avg|mean)\W*$", "", words, flags=re.IGNORECASE)
    key, bare_key = _joined(words), _joined(_REPEAT.sub("", _FETUS.sub("", words)))
    return bare_key if key not in _NAMES and bare_key in _NAMES else key


def fetus_beside(words: str) -> str | None:
    """The fetus's letter after a name. After `Dist` or a vessel, a letter means something else."""
    name, match = _NAMES.get(key_of(words)), _FETUS.search(words) or _FETUS_BEFORE.match(words)
    if match is None or name is None or name.quantity is None:
        return None
    return next(filter(None, match.groups()))


def bones_in(words: str) -> list[str]:
    """The quantities of the bones, other than a femur, that are named among some typed words.

    >>> bones_in("E6 RT HUMERUS"), bones_in("LtTibia/Fibula")
    (['HL'], ['tibia', 'fibula'])
    """
    keys = map(_joined, re.findall("[A-Z]+", words.upper().replace("É", "E").replace("Ú", "U")))
    known = (_NAMES[key].quantity for key in keys if key in _NAMES and key not in _NO_BONE_ALONE)
    return [name for name in known if name and name in OTHER_LONG_BONES]


def is_numbered(words: str) -> bool:
    """Whether a name ends as `D1=` does, as no setting's does."""
    return bool(re.search(r"[A-Za-z][1-5] ?[:=] *$", words))


def is_setting(key: str) -> bool:
    """Whether this names a length of the scanner's own, such as a Doppler gate's."""
    return bool(_SETTING.search(key))


def is_doppler_value(key: str) -> bool:
    """Whether this names an index, a velocity or a pulse, and no vessel."""
    return key in _DOPPLER_NAMES


def is_anyones_pulse(key: str) -> bool:
    """Whether this names a heart rate, and does not say that it is the fetus's."""
    return key in ("HR", "HEARTRATE", "FC")


def split_at_vessel(key: str) -> tuple[str, str] | None:
    """The vessel and the rest, if a key names both a vessel and one of its values.

    >>> split_at_vessel("UMBAPI"), split_at_vessel("PI")
    (('UA', 'PI'), None)
    """
    for ending in _DOPPLER_NAMES:
        if key.endswith(ending) and (vessel := vessel_named(key.removesuffix(ending))):
            return vessel, ending
    return None


def ownerless_name(key: str) -> PrintedName | None:
    """What an index, a velocity or a pulse is called when it is nobody's for sure."""
    if is_anyones_pulse(key):
        return replace(HEART_RATE, quantity=ANYONES_PULSE)
    return _DOPPLER_NAMES.get(key)


def name_for(key: str, vessel_above: str | None = None) -> PrintedName | None:
    """What a key stands for. A Doppler value's vessel is in its key, or in a heading above it."""
    if key in _NAMES:
        return _NAMES[key]
    vessel, ending = split_at_vessel(key) or (vessel_above, key)
    name = _DOPPLER_NAMES.get(ending)
    if vessel is None or name is None:
        return None
    if name == HEART_RATE:
        return None if vessel in MATERNAL_VESSELS else name
    return replace(name, quantity=f"{vessel}_{name.quantity}")
