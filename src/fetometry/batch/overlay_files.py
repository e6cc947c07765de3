"""Measuring one file, and drawing its overlays into the run's folder."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from fetometry.batch.job import Job, Task
from fetometry.batch.walking import OVERLAY_MARK
from fetometry.measuring.screens import Screen
from fetometry.measuring.sources import Measurer
from fetometry.reports.overlays import as_png, overlay_of
from fetometry.results import Result

_MAX_NAME_BYTES = 120
_HASH_DIGITS = 10


def _overlay_path(folder: Path, task: Task, suffix: str, part: str = "") -> Path:
    """The hash of the full path keeps apart scans of the same name in different folders."""
    name = os.fsencode(Path(task.path).name)[:_MAX_NAME_BYTES].decode(errors="ignore")
    path_hash = sha256(os.fsencode(task.path)).hexdigest()[:_HASH_DIGITS]
    return folder / f"{name}.{path_hash}{part}{OVERLAY_MARK}{suffix}"


def _with_guess_drawn(result: Result) -> Result:
    """Only here: the pictures of reports never show a guess."""
    guess = result.forced
    if guess is None or result.candidate:
        return result
    return replace(result, plane=guess.plane, shapes=guess.shapes, measurements=guess.measurements)


def _with_overlay(folder: Path, task: Task, last_screen: Screen, result: Result) -> Result:
    if not result.best_shapes and not result.candidate:
        return result
    frame_at_hand = last_screen.picture.grey if last_screen.index == result.frame else None
    overlay = overlay_of(_with_guess_drawn(result), frame_at_hand)
    if overlay is None:
        return result
    is_alone = last_screen.scan.frame_count == 1 and len(last_screen.panes) == 1
    part = "" if is_alone else f".frame{result.frame}.pane{result.pane}"
    path = _overlay_path(folder, task, "png", part)
    path.write_bytes(as_png(overlay))
    return replace(result, overlay=str(path))


def results_with_overlays(
    measurer: Measurer, job: Job, task: Task, on_progress: Callable[[], None]
) -> list[Result]:
    """A clip gets one video if that is asked for. Otherwise each result gets a picture."""
    assert job.overlays
    video_path = _overlay_path(job.overlays, task, "mp4")
    wants_video = job.overlay_video or job.settings.every_frame
    last_screen: Screen | None = None
    add_to_video = None

    def on_screen(screen: Screen, results: list[Result]) -> None:
        nonlocal last_screen, add_to_video
        is_start_of_clip = last_screen is None and screen.scan.frame_count > 1
        if is_start_of_clip and wants_video:
            from fetometry.reports.overlay_video import overlay_video

            add_to_video = open_video.enter_context(overlay_video(video_path, screen.scan))
        last_screen = screen
        on_progress()
        if add_to_video:
            add_to_video(screen, results)

    with ExitStack() as open_video:
        results = measurer.results(task.path, task.scale, task.source, on_screen)
    if add_to_video:
        return [replace(result, overlay=str(video_path)) for result in results]
    if last_screen is None:
        return results
    drawn = []
    for result in results:
        on_progress()
        drawn.append(_with_overlay(job.overlays, task, last_screen, result))
    return drawn
