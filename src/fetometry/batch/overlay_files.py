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


def _overlay_path(folder: Path, task: Task, part: str, suffix: str) -> Path:
    """The hash of the full path keeps apart scans of the same name in different folders."""
    name = os.fsencode(Path(task.path).name)[:120].decode(errors="ignore")
    return (
        folder
        / f"{name}.{sha256(os.fsencode(task.path)).hexdigest()[:10]}{part}{OVERLAY_MARK}{suffix}"
    )


def _with_overlay(folder: Path, task: Task, last: Screen, result: Result) -> Result:
    frame = last.picture.grey if last.index == result.frame else None
    if not result.shapes or (overlay := overlay_of(result, frame)) is None:
        return result
    is_alone = last.scan.frame_count == 1 and len(last.panes) == 1
    part = "" if is_alone else f".frame{result.frame}.pane{result.pane}"
    path = _overlay_path(folder, task, part, "png")
    path.write_bytes(as_png(overlay))
    return replace(result, overlay=str(path))


def results_with_overlays(
    measurer: Measurer, job: Job, task: Task, on_progress: Callable[[], None]
) -> list[Result]:
    assert job.overlays
    folder, video = job.overlays, _overlay_path(job.overlays, task, "", "mp4")
    last: Screen | None = None
    append = None

    def on_screen(screen: Screen, results: list[Result]) -> None:
        nonlocal last, append
        wants_video = job.overlay_video or job.settings.every_frame
        if last is None and screen.scan.frame_count > 1 and wants_video:
            from fetometry.reports.overlay_video import overlay_video

            append = stack.enter_context(overlay_video(video, screen.scan))
        last = screen
        on_progress()
        if append:
            append(screen, results)

    with ExitStack() as stack:
        results = measurer.results(task.path, task.scale, task.source, on_screen)
    if append:
        return [replace(result, overlay=str(video)) for result in results]
    drawn = []
    for result in results:
        on_progress()
        drawn.append(_with_overlay(folder, task, last, result) if last else result)
    return drawn
