"""When an image is a later form of one that came before, so that only the later one counts.

A correction may keep an image's UIDs, move it to another study, or renumber it, as Orthanc does.
A renumbered correction must be told from a copy for research or for a test, whose original is
still right. The rule is in SQL, since it serves both the objects that are held and the hashes of
those that have expired.
"""

from typing import NamedTuple


class ImageMarks(NamedTuple):
    """Each hash is salted with the pixels, so that it cannot be matched against a list."""

    digest: str | None = None
    """Of the pixels. It opens a sealed report, and so is deleted with the image."""
    pixels: str | None = None
    """A hash of that digest, by which the image is found again."""
    filing: str | None = None
    """Of what people correct: the patient and the dates."""
    acquisition: str | None = None
    """Of the moment when it was made, and whether it says that it was anonymised."""
    untimed_root: str | None = None
    """Of the root of its UID, which names the program that numbered it. None if it has a time."""
    may_correct: bool = False
    """Whether it may replace an image with which it shares no UID."""


# Without a time of its own, it is taken for a correction only if another program has numbered it.
_IS_RENUMBERED = """
new.may_correct AND new.acquisition = old.acquisition
AND (new.untimed_root IS NULL OR new.untimed_root != old.untimed_root)
"""
NEW_REPLACES_OLD = f"""
new.pixels = old.pixels AND (
    (new.study != old.study AND new.instance = old.instance)
    OR (new.filing != old.filing AND (new.study = old.study OR ({_IS_RENUMBERED}))))
"""
