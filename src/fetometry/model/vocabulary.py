"""The names that records, labels and commands share. Light enough for `--help` to import."""

from enum import StrEnum

VERSION = "0.3.0"
MANUFACTURER = "fetometry"
"""Marks the DICOM objects that we write, so that they are never taken for a scanner's."""
RESEARCH_NOTICE = "Research software, not a medical device. Not for clinical decisions."


class Subplane(StrEnum):
    THALAMIC = "trans-thalamic"
    VENTRICULAR = "trans-ventricular"
    CEREBELLAR = "trans-cerebellum"
    OTHER = "other"


OFF_PLANE = (Subplane.CEREBELLAR, Subplane.OTHER)
"""Head views that are not meant for biometry."""


class BpdConvention(StrEnum):
    OUTER_OUTER = "outer-outer"
    OUTER_INNER = "outer-inner"


class PreferredValues(StrEnum):
    """Whose value an exam takes where it has both ours and the operator's."""

    AUTOMATIC = "automatic"
    REPORTED = "reported"


class Criterion(StrEnum):
    """What a good biometry image shows (Salomon et al. 2006), as far as it is judged here."""

    MAGNIFIED = "magnified"
    LEVEL = "level"
    CLEAR_ENDS = "clear_ends"
    NO_CEREBELLUM = "no_cerebellum"
    CAVUM_SEEN = "cavum_seen"


class Status(StrEnum):
    """What became of an input. Each equals its name in lower case.

    "refused" means that it was read but gives no number to trust, and "error" that it was not read.

    Example:
        >>> (result,) = fetometry.measure("no-such-scan.png")
        >>> result.status == fetometry.Status.ERROR == "error"
        True
    """

    MEASURED = "measured"
    REFUSED = "refused"
    ERROR = "error"


class EngineName(StrEnum):
    NET = "net"
    CPBT = "cpbt"
    INVARIANT = "invariant"


class ChartName(StrEnum):
    INTERGROWTH = "intergrowth"
    INTERGROWTH_2017 = "intergrowth-2017"
    WHO = "who"
    HADLOCK = "hadlock"
    FMF = "fmf"
    MARSAL = "marsal"


class Chorionicity(StrEnum):
    """Whether twins share a placenta."""

    MONOCHORIONIC = "monochorionic"
    DICHORIONIC = "dichorionic"


class CrlFormula(StrEnum):
    ROBINSON = "robinson"
    INTERGROWTH = "intergrowth"


class Sex(StrEnum):
    FEMALE = "female"
    MALE = "male"


class Reason(StrEnum):
    """Why there is no measurement. The codes are stable, and a result's `message` explains each.

    Example:
        >>> import numpy as np
        >>> (result,) = fetometry.measure(np.zeros((540, 800), np.uint8))
        >>> result.reason == fetometry.Reason.BLANK == "blank"
        True
        >>> print(result.reason.status)
        refused
    """

    # Refusals: the input was read.
    BLANK = "blank"
    NOISE = "noise"
    TOO_SMALL = "too-small"
    TOO_LARGE = "too-large"
    TOO_MANY_FRAMES = "too-many-frames"
    NOT_ULTRASOUND = "not-ultrasound"
    OTHER_VIEW = "other-view"
    UNCERTAIN_VIEW = "uncertain-view"
    NOT_FOUND = "not-found"
    OUT_OF_FRAME = "out-of-frame"
    UNDER_COLOUR = "under-colour"
    POOR_FIT = "poor-fit"
    SCALE_CONFLICT = "scale-conflict"
    NO_2D_REGION = "no-2d-region"
    DICOM_DIRECTORY = "dicom-directory"
    DICOM_REPORT = "dicom-report"
    OTHER_MODALITY = "other-modality"
    NO_PIXELS = "no-pixels"
    NO_STEADY_VIEW = "no-steady-view"
    REJECTED = "rejected"
    # Errors: it was not. These are listed in `_ERRORS` too.
    MISSING = "missing"
    UNREADABLE = "unreadable"
    UNKNOWN_FORMAT = "unknown-format"
    CORRUPT = "corrupt"
    UNSUPPORTED_ENCODING = "unsupported-encoding"
    LINK_LOOP = "link-loop"
    CRASHED = "crashed"
    TIMED_OUT = "timed-out"
    INTERNAL_ERROR = "internal-error"

    @property
    def status(self) -> Status:
        """Whether it is a refusal or an error."""
        return Status.ERROR if self in _ERRORS else Status.REFUSED


_ERRORS = {
    Reason.MISSING,
    Reason.UNREADABLE,
    Reason.UNKNOWN_FORMAT,
    Reason.CORRUPT,
    Reason.UNSUPPORTED_ENCODING,
    Reason.LINK_LOOP,
    Reason.CRASHED,
    Reason.TIMED_OUT,
    Reason.INTERNAL_ERROR,
}
NOT_A_SCAN = (Reason.DICOM_DIRECTORY, Reason.DICOM_REPORT, Reason.OTHER_MODALITY, Reason.NO_PIXELS)


class ScaleSource(StrEnum):
    REGION = "dicom-region"
    PIXEL_SPACING = "dicom-pixel-spacing"
    FLAG = "flag"
    TABLE = "table"
    SCREEN_RULER = "screen-ruler"
    SCREEN_CALIPERS = "screen-calipers"
    RULER = "ruler"


READ_OFF_THE_SCREEN = (ScaleSource.SCREEN_RULER, ScaleSource.SCREEN_CALIPERS, ScaleSource.RULER)
"""The scales that one marked in review replaces."""


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    REJECTED = "rejected"
