"""The colours and the font that the PDF and the node's pictures share."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from PIL import ImageFont

INK = "#17212b"
SOFT = "#5b6672"
ACCENT = "#14587a"
RULE = "#d9dfe5"
UNUSUAL = "#c2410c"
ALERT = "#b3261e"
_DEJAVU_SANS = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"


@cache
def general_font() -> Path:
    """The file comes with Matplotlib. Importing that would only take time and memory."""
    return Path(str(distribution("matplotlib").locate_file(_DEJAVU_SANS)))


@cache
def picture_font(size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(general_font(), size_px)
