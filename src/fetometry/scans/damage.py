"""Turning a decoder's errors into a file's error, without blaming the file for our own bugs."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import TypeVar

from fetometry.model.bugs import is_our_code
from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason

Decoded = TypeVar("Decoded")

_SIGNS_OF_A_BUG = (
    AssertionError,
    AttributeError,
    ImportError,
    LookupError,
    NameError,
    TypeError,
    ZeroDivisionError,
)
"""Our readers check what they use, and raise `ValueError` or `EOFError` for a damaged file."""
_DECODER_PACKAGES = {"av", "PIL", "pydicom", "zipfile", "zipfile.py"}
"""On a damaged file these may raise anything."""


def _is_damage(error: Exception) -> bool:
    if not isinstance(error, _SIGNS_OF_A_BUG):
        return True
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if is_our_code(frame):
            return False
        if _DECODER_PACKAGES.intersection(PurePath(frame.filename).parts):
            return True
    return False


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Report what a decoder raises as damage to this kind of file. A bug of ours passes on."""
    try:
        yield
    except NoMeasurement:
        raise
    except Exception as error:
        if not _is_damage(error):
            raise
        # A decoder's own words may quote the header, and with it a patient's name.
        message = f"The {kind} is cut short or damaged ({type(error).__name__}). Export it again."
        raise NoMeasurement(Reason.CORRUPT, message) from error


def unless_damaged(decode: Callable[[], Decoded]) -> Decoded | None:
    """One bad frame costs that frame, and not its clip."""
    try:
        return decode()
    except NoMeasurement:
        raise
    except Exception as error:
        if not _is_damage(error):
            raise
        return None
