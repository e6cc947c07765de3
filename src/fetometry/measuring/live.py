"""A clip whose frames come one at a time, and cannot be read again."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from fetometry.measuring.clips import ClipSummary
from fetometry.measuring.likeness import FrameLikeness
from fetometry.measuring.runs import MeasuredFrame, measure_frame, run_length
from fetometry.measuring.scaling import GivenScale
from fetometry.measuring.sources import engine_for
from fetometry.measuring.sweeps import STEADY_FRAMES
from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.results import Result
from fetometry.scans.grey import to_picture
from fetometry.scans.origin import Snapshot
from fetometry.scans.scan import Picture, Scan, still
from fetometry.scans.stacks import FrameShape, checked_frame
from fetometry.settings import Settings


class FrameFeed:
    """It gives what the same frames would give from a file, and keeps only the last of them."""

    def __init__(self, name: str, settings: Settings, given: GivenScale) -> None:
        self._name = name
        self._settings = settings
        self._given = given
        self._engine = engine_for(settings)
        self._summary = ClipSummary(STEADY_FRAMES, settings.force)
        self._likeness = FrameLikeness()
        self._scan: Scan | None = None
        self._frame_shape: FrameShape | None = None
        self._last: MeasuredFrame | None = None
        self._measured_count = 0
        self.frame_count = 0

    def _picture_of(self, frame: object) -> Picture:
        if frame is None:  # What OpenCV gives when a grab fails.
            raise NoMeasurement(Reason.CORRUPT, "This frame is missing.")
        # A frame grabber fills the same buffer again, so the pixels must be copied.
        picture = to_picture(np.array(checked_frame(frame, self._frame_shape)))
        rows, columns = picture.grey.shape
        self._frame_shape = rows, columns
        return picture

    def _measured(self, index: int, picture: Picture) -> list[Result]:
        if self._scan is None:
            self._scan = self._given.applied(still(self._name, picture))
        starts_a_run = self._measured_count % run_length(self._scan) == 0
        before = None if starts_a_run else self._last
        self._last = measure_frame(self._scan, index, picture, self._engine, self._settings, before)
        self._measured_count += 1
        return self._last.results

    def add(self, frame: object) -> list[Result]:
        index = self.frame_count
        try:
            picture = self._picture_of(frame)
        except NoMeasurement as failure:
            failed = Result.of_failure(self._name, failure, self._engine.model_id)
            results = [replace(failed, frame=index)]
        else:
            results = self._measured(index, picture)
            self._likeness.add(picture.grey)
            _keep_pixels(results, picture)
        self.frame_count += 1
        for result in results:
            self._summary.add(result)
        return results

    def findings(self) -> list[Result]:
        """The findings so far. Summing up would end the open runs, so it is done on a copy."""
        if refusal := self._likeness.refusal():
            return [Result.of_failure(self._name, refusal, self._engine.model_id)]
        return deepcopy(self._summary).findings()


def _keep_pixels(results: list[Result], picture: Picture) -> None:
    """Any frame with an outline may come to stand for a finding in a report."""
    drawn = [result for result in results if result.best_shapes or result.candidate]
    snapshot = Snapshot.of(picture) if drawn else None
    for result in drawn:
        result.origin.pixels = snapshot
