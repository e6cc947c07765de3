"""The two ways in which a request ends without a number."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from fetometry.model import scan_notices
from fetometry.model.anatomy import Plane
from fetometry.model.notices import Notice, Reader, in_words
from fetometry.model.vocabulary import Reason


class UsageError(ValueError):
    """The call itself is wrong: an option, a table or a model file. The message says how.

    >>> import fetometry
    >>> try:
    ...     fetometry.assess(hc_mm=175, age="soon")
    ... except fetometry.UsageError as error:
    ...     print(error)
    'soon' is not a clear age. Write weeks and days, as 20w3d or 20+3.
    """

    def text(self, reader: Reader) -> str:
        """One that was raised with a notice is worded for its reader."""
        cause = self.args[0]
        return cause.text(reader) if isinstance(cause, Notice) else str(self)


class NoMeasurement(Exception):
    """One input gives no measurement. Only `read` raises it: `measure` makes it a result.

    Attributes:
        reason: A `Reason`, whose codes are stable.
        message: The cause and the remedy, in words.
        cause: The same as a notice, with a `code` and `facts`.
        plane: The view, if it is known.

    Example:
        >>> try:
        ...     fetometry.read("no-such-scan.png")
        ... except fetometry.NoMeasurement as failure:
        ...     print(failure.reason)
        missing
    """

    def __init__(self, reason: Reason, cause: Notice | str, plane: Plane | None = None) -> None:
        """Plain words will do for a cause that every reader is told alike, and name no option."""
        super().__init__(reason, cause, plane)
        self.reason = reason
        self.cause = in_words(reason.value, cause) if isinstance(cause, str) else cause
        self.message = self.cause.text()
        self.plane = plane

    def __str__(self) -> str:
        return self.message


def not_an_image() -> NoMeasurement:
    message = "This is a DICOM report, not an image. Measure the study's images."
    return NoMeasurement(Reason.DICOM_REPORT, message)


def poor_fit(plane: Plane) -> NoMeasurement:
    return NoMeasurement(Reason.POOR_FIT, scan_notices.POOR_FIT(), plane)


def uncertain_view(plane: Plane) -> NoMeasurement:
    return NoMeasurement(Reason.UNCERTAIN_VIEW, scan_notices.UNCERTAIN_VIEW(plane=plane), plane)


def unreadable(error: OSError) -> NoMeasurement:
    if error.errno == errno.ENOENT:
        return NoMeasurement(Reason.MISSING, "There is no such file. Check the path or the link.")
    if error.errno == errno.ELOOP:
        return NoMeasurement(Reason.LINK_LOOP, "This link leads back to itself. Remove it.")
    if error.errno == errno.ENAMETOOLONG:
        return NoMeasurement(Reason.UNREADABLE, "The path is too long to open. Move it higher up.")
    return NoMeasurement(Reason.UNREADABLE, f"{error.strerror}. Check its permissions and disk.")


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise UsageError(
            f"This needs the '{extra}' extra ({missing.name} is not installed). "
            f'In a clone of fetometry, run: pip install ".[{extra}]"'
        ) from missing
