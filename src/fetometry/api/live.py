"""`LiveClip`: results while a clip's frames still arrive."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fetometry.api.calls import checking_arguments
from fetometry.model.anatomy import Plane
from fetometry.model.arguments import PathLike
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import EngineName
from fetometry.services.measure import frame_feed
from fetometry.services.options import Options

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from fetometry.results import Result


class LiveClip:
    """A clip that you feed one frame at a time, as from a frame grabber.

    Its memory does not grow with the frames. Use each clip from one thread at a time.

    Args:
        name: What its results call it.
        engine, plane, model, mm_per_pixel, ruler_mm, ignore_ruler: As for `measure`.
        radius_px, force: As for `measure`.

    Raises:
        UsageError: An option is wrong.

    Example:
        >>> frame = fetometry.read("scans/head.png").frame()
        >>> clip = fetometry.LiveClip(mm_per_pixel=0.15)
        >>> for _ in range(5):
        ...     (result,) = clip.add(frame)
        >>> result.frame, str(result.plane)
        (4, 'head')
        >>> (finding,) = clip.findings()
        >>> finding.good_frames, finding.measurements["HC"].unit
        (5, 'mm')
    """

    @checking_arguments
    def __init__(
        self,
        *,
        name: str = "<frames>",
        engine: EngineName | str | None = None,
        plane: Plane | str | None = None,
        model: PathLike | None = None,
        mm_per_pixel: float | tuple[float, float] | None = None,
        ruler_mm: float | None = None,
        ignore_ruler: bool = False,
        radius_px: float | None = None,
        force: bool = False,
    ) -> None:
        if not isinstance(name, str):
            raise UsageError(f"The name should be text, not {type(name).__name__}.")
        options = Options.of(
            engine=engine,
            plane=plane,
            model=model,
            mm_per_pixel=mm_per_pixel,
            ruler_mm=ruler_mm,
            ignore_ruler=ignore_ruler,
            radius_px=radius_px,
            force=force,
        )
        self._feed = frame_feed(options, name)

    def add(self, frame: "ArrayLike | None") -> "list[Result]":
        """Measure the next frame.

        Args:
            frame: A grey or RGB array, which you may overwrite as soon as this returns. None
                stands for a frame that was lost, and gives an error as its result.

        Returns:
            That frame's result, or one for each measured pane of a split screen.

        Raises:
            UsageError: It is no image, or its size is not that of the frames before it.
        """
        return self._feed.add(frame)

    def findings(self) -> "list[Result]":
        """One result for each view that has held steady so far, or else one refusal.

        Give these to `assess`, and not the results of single frames. More frames may follow.
        """
        return self._feed.findings()

    def follow(self, frames: "Iterable[ArrayLike | None]") -> "Iterator[Result]":
        """Add frames as they come, and yield each one's results before taking the next."""
        for frame in frames:
            yield from self.add(frame)
