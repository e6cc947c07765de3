"""Every kind of notice that a record can hold. A record stores a notice's code and facts.

They are listed in one place so that a stored record can be worded again for any reader. Their
facts are text and numbers only.
"""

from dataclasses import dataclass, field

from fetometry.model.notices import Notice, NoticeKind, in_words

_KINDS: dict[str, NoticeKind] = {}


def _kind(code: str, finding: str, command: str = "", page: str = "") -> NoticeKind:
    assert code not in _KINDS
    _KINDS[code] = NoticeKind(code, finding, command, page)
    return _KINDS[code]


@dataclass(frozen=True, slots=True)
class StoredNotice:
    code: str
    facts: dict[str, str | int | float] = field(default_factory=dict)

    @classmethod
    def of(cls, notice: Notice) -> "StoredNotice":
        # NumPy's numbers are not JSON's.
        facts = {
            name: fact.item() if hasattr(fact, "item") else fact
            for name, fact in notice.facts.items()
        }
        return cls(notice.code, facts)

    def notice(self, words: str) -> Notice:
        """`words` were stored with it. They stand if this release would say something else."""
        try:
            notice = _KINDS[self.code](**self.facts)
            if notice.text() == words:
                return notice
        except (KeyError, ValueError):
            pass
        return in_words(self.code, words, self.facts)


# Why there is no measurement: the view.

_CHOOSE_PLANE = "If it is, choose its plane."

OTHER_VIEW = _kind(
    "other-view",
    "This is not a fetal head, abdomen, femur or four-chamber view.",
    command="If it is, give --plane.",
    page=_CHOOSE_PLANE,
)
UNCERTAIN_VIEW = _kind(
    "uncertain-view",
    "This may be the {plane} view, but not surely.",
    command="Confirm it in review, or give --plane.",
    page=_CHOOSE_PLANE,
)
OTHER_BONE = _kind(
    "other-bone", "The screen names this bone as the {name}, so it is not measured as a femur."
)
CHEST_ON_SCREEN = _kind(
    "chest-on-screen",
    "This looks like an abdomen, but the screen shows that the operator measured {name}.",
    command="--plane settles it.",
    page="Choose its plane to settle it.",
)
PRINTED_UNCLEAR = _kind(
    "printed-unclear",
    "A screen prints {values}. Such a value is not used, since it may be another vessel's or "
    "fetus's, the mother's, or one try of several.",
)
NAMED_OTHERWISE = _kind(
    "named-otherwise",
    "This looks like the {plane} view, but the operator's calipers on it are named {name}.",
    command="--plane settles it.",
    page="Choose its plane to settle it.",
)
NO_STEADY_VIEW = _kind(
    "no-steady-view",
    "No view holds steady for {frames} frames.",
    command="To see each frame, use --every-frame.",
    page="Choose a frame, and then its plane.",
)
SEPARATE_SCANS = _kind(
    "separate-scans",
    "These look like separate scans, and not like the frames of one clip.",
    command="Measure them one at a time.",
)
ONLY_DRAWN_LENGTHS = _kind(
    "only-drawn-lengths", "Only the lengths that were drawn in review are measured here."
)
REJECTED = _kind(
    "rejected",
    "Review found nothing to measure.",
    command="Undo that there.",
    page="Accept or Automatic brings it back.",
)

# Why there is no measurement: the outline.

_DRAW = "Use Draw."

NOT_OUTLINED = _kind(
    "not-outlined",
    "No whole {plane} could be outlined.",
    command="Use a clearer or closer scan.",
    page="Choose another plane, or use Draw.",
)
PLANE_NOT_FOUND = _kind(
    "plane-not-found",
    "No {plane} was found.",
    command="Check --plane, or try the default engine.",
    page=_DRAW,
)
STRUCTURE_NOT_FOUND = _kind(
    "structure-not-found",
    "No {structure} was found.",
    command="Use a scan that shows it clearly.",
    page=_DRAW,
)
RADIUS_OUT_OF_PROPORTION = _kind(
    "radius-out-of-proportion",
    "The given radius is out of proportion to the image.",
    command="Check --radius-px.",
)
POOR_FIT = _kind(
    "poor-fit",
    "The outline is too unclear to trust.",
    command="Draw it in `fetometry review`.",
    page=_DRAW,
)
FAR_FROM_CALIPERS = _kind(
    "far-from-calipers",
    "The outline is far from the operator's {name} calipers, so it is only a candidate.",
    command="Check it in `fetometry review`.",
)
IMAGE_TOO_SMALL = _kind(
    "image-too-small",
    "At {columns}x{rows} the image is too small or narrow. Export it at full size.",
)
STRUCTURE_TOO_SMALL = _kind(
    "structure-too-small",
    "The {structure} is too few pixels across to measure. Zoom in, or export larger.",
)
OUT_OF_FRAME = _kind(
    "out-of-frame", "Too much of the {structure} is outside the scan. Use one that shows it whole."
)
UNDER_COLOUR = _kind(
    "under-colour", "Colour Doppler covers the {structure}'s calipers. Use an image without it."
)

# Why there is no measurement: the scale.

_SETTLE_SCALE = "Use Set scale, and then choose its plane."
_OFF_THE_SCREEN = (
    "scale is {gap:.0%} {direction} than the screen's {witness} shows. Was the image resized?"
)
_GIVEN = "but the {source} gives {given_x:.4g} x {given_y:.4g} mm per pixel."
_DROP_ONE_SCALE = "Drop the given scale, or add --ignore-header-scale."

HEADER_AGAINST_SCREEN = _kind(
    "header-against-screen",
    f"The header's {_OFF_THE_SCREEN}",
    command="To go by the {witness}, add --ignore-header-scale. "
    "To overrule it, add --ignore-ruler.",
    page=_SETTLE_SCALE,
)
GIVEN_AGAINST_SCREEN = _kind(
    "given-against-screen",
    f"The given {_OFF_THE_SCREEN}",
    command="To go by the {witness}, leave the scale out. To overrule it, add --ignore-ruler.",
    page=_SETTLE_SCALE,
)
GIVEN_AGAINST_HEADER = _kind(
    "given-against-header",
    "The header states {header_x:.4g} x {header_y:.4g} mm, " + _GIVEN,
    command=_DROP_ONE_SCALE,
    page=_SETTLE_SCALE,
)
GIVEN_AGAINST_ASPECT = _kind(
    "given-against-aspect",
    "The header states pixels {aspect:.3g} times as tall as wide, " + _GIVEN,
    command=_DROP_ONE_SCALE,
    page=_SETTLE_SCALE,
)
HEADER_AGAINST_ITSELF = _kind(
    "header-against-itself",
    "The header's PixelSpacing and its ultrasound region disagree.",
    command="Give the right scale, with --ignore-header-scale.",
    page=_SETTLE_SCALE,
)
RULER_PITCH_DIFFERS = _kind(
    "ruler-pitch-differs",
    "The screen shows that the ruler's ticks are {shown_mm:g} mm apart, not {stated_mm:g}.",
    command="Leave out --ruler-mm or, to insist, add --ignore-ruler.",
    page=_SETTLE_SCALE,
)
ROW_FITS_SEVERAL_FILES = _kind(
    "row-fits-several-files",
    "The scale table's row fits more than one file.",
    command="Write its folder and suffix too.",
    page=_SETTLE_SCALE,
)
IN_TWO_PANES = _kind(
    "in-two-panes",
    "The {structure} reaches into a second pane, so its scale is unclear. "
    "Use an image that shows it in one pane.",
)

# Why there is no measurement: the worker.

TIMED_OUT = _kind(
    "timed-out", "No frame came in {seconds:g} s.", command="Export it again, or raise --timeout."
)
OUT_OF_MEMORY = _kind(
    "out-of-memory",
    "There was not enough memory for it.",
    command="Close other programs, or lower --workers.",
    page="Close other programs.",
)
WORKER_KILLED = _kind(
    "worker-killed",
    "Its worker was killed, perhaps for lack of memory.",
    command="Run the same command again.",
)
LIBRARY_CRASHED = _kind(
    "library-crashed",
    "A library crashed on it (exit status {status}). If the file is damaged, export it again. "
    "If other programs open it, please report this.",
)

# Notes on the scale.

_GIVE_SCALE = "Give --mm-per-pixel or --scales."
_SET_SCALE = "Use Set scale."

NO_SCALE = _kind(
    "no-scale",
    "No scale is known, so lengths are in pixels.",
    command=_GIVE_SCALE,
    page=_SET_SCALE,
)
HEADER_SCALE_VARIES = _kind(
    "header-scale-varies", "The header's scale changes from frame to frame, so it is not used."
)
EDITED_AFTER_EXPORT = _kind(
    "edited-after-export",
    "The header's regions do not fit the image, which was cropped or resized after export, "
    "so its scale is not used.",
    command="Use the original file, or give the scale.",
)
RULER_UNIT_OPEN = _kind(
    "ruler-unit-open",
    "A ruler was seen, but not whether its ticks are 5 or 10 mm apart, so lengths are in pixels.",
    command="--ruler-mm X states the distance between its nearest ticks.",
    page=_SET_SCALE,
)
RULERS_DISAGREE = _kind(
    "rulers-disagree",
    "The screen's rulers disagree, so lengths are in pixels.",
    command=_GIVE_SCALE,
    page=_SET_SCALE,
)
RULER_AGAINST_CALIPERS = _kind(
    "ruler-against-calipers",
    "The screen's ruler gives {by_ruler:.3g} mm per pixel, and the length printed for its "
    "calipers {by_calipers:.3g}, so lengths are in pixels.",
    command=_GIVE_SCALE,
    page=_SET_SCALE,
)
SCALE_OFF_RULER = _kind(
    "scale-off-ruler",
    "The scale is 2 to 6% off the screen's ruler. The intervals are widened by that.",
)
SCALE_OFF_CALIPERS = _kind(
    "scale-off-calipers",
    "The scale is {gap:.0%} off the length printed for the operator's calipers. "
    "The intervals are widened by that.",
)
MARKED_SCALE_NOT_USED = _kind("marked-scale-not-used", "The ruler marked in review is not used.")
MARKED_SCALE_OFF_SCREEN = _kind(
    "marked-scale-off-screen",
    "The marked scale gives lengths {gap:.0%} {direction} than the screen's own scale does.",
)
NO_SUCH_SIZE = _kind("no-such-size", "No fetus has {name} {mm:.0f} mm. Check the scale.")

# Notes on the view, and on a clip.

DOUBTFUL = _kind("doubtful", "The view or its outline is doubtful. Check it by eye.")
NO_CHEST = _kind("no-chest", "The chest is not clear and whole in this view, so there is no ratio.")
OFF_PLANE_HEAD = _kind(
    "off-plane-head", "This head view is not a biometry plane. Prefer a trans-thalamic one."
)
DAMAGED_FRAMES = _kind("damaged-frames", "{count:,} of the clip's frames {are} damaged or missing.")
SWEPT = _kind(
    "swept",
    "The size changes by {share:.0%} as the probe moves. "
    "The frames in which it is largest show the anatomy whole, so only they are measured.",
)
UNFINISHED_SWEEP = _kind(
    "unfinished-sweep",
    "The size changes by {share:.0%}, and is still changing where it is largest. "
    "No frame may show the anatomy whole. Check it by eye.",
)
PAUSE_IN_SWEEP = _kind(
    "pause-in-sweep",
    "The size grows smoothly from this one, as the probe moves or the zoom changes.",
)
