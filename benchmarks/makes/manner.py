"""How one make draws a screen.

In a template, a tab starts the next column and a line feed the next row. A length's fields are
`name`, `cm`, `mm`, `inch`, `number` and `mark`. An age's are `w`, `d` and `centile`.
"""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

COLOURS = {
    "white": (255, 255, 255),
    "grey": (200, 200, 200),
    "yellow": (255, 236, 70),
    "green": (70, 240, 90),
    "cyan": (70, 225, 255),
    "orange": (255, 165, 40),
    "blue": (70, 140, 255),
}


@dataclass(frozen=True)
class CaliperManner:
    colour: tuple = COLOURS["white"]
    marks: str = "+"
    """Taken in turn: + or x, * for both, o for a ring, and T for a bar across the line."""
    arm_px: float = 7
    stroke_px: float = 1
    line: str = "dots"
    """`dots`, `dashes`, `solid` or `none`."""
    outline: str = "dots"
    pitch_px: float = 10
    dot_px: float = 2
    dot_opacity: float = 1
    is_traced: bool = False
    ellipse_marks: int = 2
    numbered_ends: int = 0
    has_shadow: bool = False
    is_smooth: bool = False


@dataclass(frozen=True)
class Manner:
    size: tuple
    scan: tuple
    """Left, top, right and bottom, as shares of the screen."""
    text_px: int
    calipers: CaliperManner
    place: str
    """A corner, `bottom row`, or `beside` the calipers."""
    length: str
    weight: str
    doppler: str
    """One value. Its fields are `vessel`, `name`, `value` and `unit`."""
    banner: tuple
    settings: tuple
    age: str = ""
    """Follows a length by which a fetus is dated."""
    heading: str = ""
    doppler_heading: str = ""
    vessels: tuple = ("Umb A", "MCA", "Lt Uterine A")
    names: dict = field(default_factory=dict)
    """Its own spellings, by quantity. That of a bare length is under `distance`."""
    columns_em: tuple = (6, 11, 16)
    colour: tuple = COLOURS["white"]
    box: tuple | None = None
    """The colour behind the results, and how opaque it is."""
    ground: tuple = (0, 0, 0)
    row_em: float = 1.3
    is_right_aligned: bool = False
    is_bitmap: bool = False
    has_comma: bool = False


def _with_rgb(table):
    """A colour is given by its name, or by its red, green and blue."""
    colour = table.get("colour", "white")
    return table | {"colour": COLOURS[colour] if isinstance(colour, str) else tuple(colour)}


def read_manners(which):
    """Each make's, from `tuned.toml` or `held_back.toml`."""
    tables = tomllib.loads(Path(__file__).with_name(f"{which}.toml").read_text("utf-8"))
    return {
        make: Manner(
            **_with_rgb(table) | {"calipers": CaliperManner(**_with_rgb(table["calipers"]))}
        )
        for make, table in tables.items()
    }
