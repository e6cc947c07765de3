"""Made-up lines of a scanner's screen.

In a template, `9` is any digit, `8` one that is not zero, `A` a capital and `a` a small letter.
Brackets mark what the line sorter must notice: [a value], {an age}, <a depth> and «a fetus».
"""

from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

_NAMES = (
    *("BPD", "OFD", "HC", "AC", "FL", "CRL", "HL", "TCD", "NT", "Dist", "D", "1 D", "2 D"),
    *("OFD (HC)", "Lat Vent", "Cereb", "Vp", "Q8", "AFI", "MVP", "AAA", "AA", "Aaaaa", "Aaa Aaa"),
    *("BPD (Hadlock)", "HC*", "AAA(Aaaaaa)", "D8", "AA8", "AAA(A)", "A", "Aaaa A"),
)
_LENGTHS = (
    *("8.99_cm", "8.99_cm", "89.99_cm", "0.899_cm", "0.99_cm", "89.9_cm", "8.9_cm"),
    *("89.9_mm", "899.9_mm", "8.9_mm", "8.99_mm", "89_mm", "899_mm", "89.99_mm"),
    *("8.99_in", "899.99_mm"),
)
_VESSELS = ("Umb-", "Umb ", "MCA-", "Rt MCA-", "Lt Ut-", "Rt Ut-", "UA ", "Umb A ", "MCA ", "", "")
_OTHER_RESULTS = (
    *("EFW:[8999_g]", "EFW:[899_g]", "EFW(c):[8999_g]", "EFW:[8999_g] (8lb89oz)", "[8999_g]"),
    *("EFW8:[899_g] ±89g", "EFW:[8.99_kg]", "FHR:[199_bpm]", "HR:[199_bpm]", "[199_bpm]", "[9.99]"),
    *("|PI:[9.99]", "|RI:[0.99]", "|S/D:[8.99]", "|PI:[9.99]", "CPR:[8.99]", "|HR:[199_bpm]"),
    *("|PS:[89.99_cm/s]", "|ED:[-89.99_cm/s]", "|TAmax:[89.9_cm/s]", "|PSV:[89.9_cm/s]"),
    *("AAA [(mm)]", "AA [(cm)]", "AA [(mm)] 89.9", "AAA[(cm)]:8.99", "EFW [(g)]", "EFW [(g)] 8999"),
    *("[899_g]", "AA:[8999_g]+/-899g", "AA:[199_lpm]", "|Aaaa:[0.99_m/s]", "|S/D:[8.9]"),
)
_AGES = (
    *("GA:{89w9d}", "GA={89w9d}", "GA:{89w9d} 89.9%", "GA:{89w9d} 0.99 SD", "AUA:{89w9d}"),
    *("GA(LMP):{89w9d}", "{89w9d}", "GA:{89W9D}", "GA:{89w 9d}", "GA:{89+9}", "AA:{89s9j}"),
    *("LMP=99.99.2099 GA={89w9d}", "CGA:{89w9d} 89%", "GA:{89w9d} EDD 99/99/2099"),
    *("{89w9d}±89d", "({89w 9d})", "AA={89w9d}"),
)
_DEPTHS = (
    *("<19_cm>", "<19_cm>", "<8.0cm>", "<19.0cm>", "<8.9cm>/8.9/89Hz", "<19.9cm> / 8.9 / 89Hz"),
    *("AA8-8-A/OB <19.9cm>/8.9/89Hz", "Depth <19_cm>", "<19CM>", "89Hz <19cm>", "89Hz/ <19.9cm>"),
)
_FETUSES = (
    *("«Fetus» A", "«Fetus»:A", "«Fetus» A/8", "«FETUS» A", "«Twin» A", "«TWIN» A", "«twin» 8"),
    *("«Foetus» A", "«Feto» A", "«BABY» A", "«Baby» A", "OB «Fetus» 8", "«TWIN» A AAAA"),
)
_SETTINGS = (
    *("MI:9.9", "TIs:0.9", "TIB0.9  MI 9.9", "TIb:0.9", "MI:0.99", "TIS:0.99", "89Hz", "89 Hz"),
    *("C8-8", "8.9MHz", "Gn:89", "Gn -8", "C8 / M8", "P8 / E8", "FF8 / E8", "SRI II 8 / CRI 8"),
    *("Har-mid", "8+8.Trim.", "8. Trim.", "Pwr 100 %", "89%", "Dyn R 89", "P Low", "HGen", "2D"),
    *("Z 8.9", "99.99.2099", "99/99/2099", "99-99-2099", "2099-99-99", "99:99:99", "8:99:99 PM"),
    *("99.99.2099 99:99:99", "EDD 99.99.2099", "99999999", "ID:A9999999", "99-99-99-999999"),
    *("899/899", "89dB", "Frq 8.9", "PRF 8.9kHz", "WMF 89 Hz", "8/8/8", "8.9 8.9", "8", "89"),
    *("Aaaaaaa, Aaaaa", "AAAAAAA AAAA", "Aaaaa Aaaaaaaa Aaaaaa", "AAA", "AA", "Aaaa", "AAAAA"),
    *("AAA8-8-A", "Aaa 89", "A89 A8 A8", "Aaaaa 8.9", "Aaaam", "Aacm", "89 mm/s", "DOB 99.99.1999"),
    *("HM PI 89.90 - 8.90", "OB", "BPD", "OFD", "Size 8.0mm", "SV 8.0mm", "Cine 899 89 sec"),
    *("8:99:99 pm", "89:99:99 am", "8999", "899", "89HZ", "89 Aaa 99", "99-AAA-99", "Qual norm"),
    *("TIS=0.9 MI=0.9 AO=100%", "TIS=0.9 MI=9.9", "8.0 R89 G89 C8", "aaam", "aaaa aaaa", "89G"),
    *(
        "8. Trim.",
        "89Hz8",
        "(8.9)",
        "(Aaaaa)",
        "Aaa (A)",
        "89 fps",
        "MI: 0.99",
        "TIs: 0.99, MI: 0.99",
    ),
    *("A 89.9", "A89", "AA 199", "Aaaa. 89.99 %", "8.99 MHz", "89.9%"),
)
_STAND_INS = {"9": digits, "8": digits[1:], "A": ascii_uppercase, "a": ascii_lowercase}
_FIXED_WORDS = (
    "GA",
    "AC",
    "AFI",
    "AUA",
    "MCA",
    "UA",
    "TAmax",
    "Lat",
    "Har",
    "Hadlock",
    "Qual",
    " am",
    "Baby",
    "BABY",
)


def _filled(template: str, random: Random) -> str:
    kept = {
        template.index(word) + offset
        for word in _FIXED_WORDS
        if word in template
        for offset in range(len(word))
    }
    return "".join(
        each if place in kept else random.choice(_STAND_INS.get(each, each))
        for place, each in enumerate(template)
    )


def phrase(random: Random) -> str:
    """One line, with its brackets still in it."""
    prefix = random.choice(("", "", "", "+ ", "x ", "8 "))
    length = random.choice(_LENGTHS)
    suffix = random.choice(("", "", "", "", "", " {89w9d}", " 89.9%"))
    kinds = (
        f"{prefix}{random.choice(_NAMES)}:[{length}]{suffix}",
        f"[{length}]",
        random.choice(_OTHER_RESULTS),
        random.choice(_AGES),
        random.choice(_DEPTHS),
        random.choice(_SETTINGS),
        random.choice(_FETUSES),
    )
    template = random.choices(kinds, (19, 5, 16, 8, 6, 46, 4))[0]
    if ":99:99" not in template:
        template = template.replace(":", random.choice((" ", " ", " ", "  ", ": ", "=", " = ")))
    if "[" in template:
        template = template.replace(".", random.choice("....,"))
    template = template.replace("_", random.choice(("", " ")))
    return _filled(template, random).replace("|", random.choice(_VESSELS))
