"""The child process that measures files, so that a crashing decoder costs only its own file.

It reads a pickled Job with a thread count and then Tasks from its parent, and writes
pickled replies.
"""

import os
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import cv2

from fetometry.archives.job import Job, Task
from fetometry.archives.walking import OVERLAY_MARK
from fetometry.errors import NoMeasurement, UsageError
from fetometry.geometry import Frame
from fetometry.measuring.scans import engine_for, measure_scan
from fetometry.parallel import THREADS_VARIABLE
from fetometry.results import Result
from fetometry.scans.reading import read
from fetometry.scans.scan import Scan

_HEARTBEAT_S = 0.25


def _overlay_path(folder: Path, task: Task, part: str, suffix: str) -> Path:
    """The hash of the full path keeps apart scans of the same name in different folders."""
    name = os.fsencode(Path(task.path).name)[:120].decode(errors="ignore")
    return (
        folder
        / f"{name}.{sha256(os.fsencode(task.path)).hexdigest()[:10]}{part}{OVERLAY_MARK}{suffix}"
    )


def _with_overlay(folder: Path, task: Task, scan: Scan, result: Result, last: Frame) -> Result:
    from fetometry.reports.overlays import as_png, overlay_of

    if not result.shapes:
        return result
    is_still = scan.frame_count == 1
    part = "" if is_still and len(scan.panes) == 1 else f".frame{result.frame}.pane{result.pane}"
    path = _overlay_path(folder, task, part, "png")
    path.write_bytes(as_png(overlay_of(scan, result, last if is_still else None)))
    return replace(result, overlay=str(path))


def measure_task(job: Job, task: Task, on_progress: Callable[[], None]) -> list[Result]:
    scan = replace(task.scale.applied(read(task.path)), source=task.source)

    with ExitStack() as stack:
        video = append = None
        if (
            job.overlays
            and scan.frame_count > 1
            and (job.overlay_video or job.settings.every_frame)
        ):
            from fetometry.reports.overlay_video import overlay_video

            video = _overlay_path(job.overlays, task, "", "mp4")
            append = stack.enter_context(overlay_video(video, scan))
        last: list[Frame] = []

        def on_frame(frame: Frame, results: list[Result]) -> None:
            last[:] = [frame]
            on_progress()
            if append:
                append(frame, results)

        results = measure_scan(scan, job.settings, on_frame)
    if job.decisions:
        from fetometry.labels.decisions import DecisionStore, content_key, with_decisions

        _, decisions = DecisionStore(job.decisions).load(content_key(task.path))
        results = with_decisions(scan, results, decisions, job.settings.every_frame)
    if video:
        return [replace(result, overlay=str(video)) for result in results]
    if job.overlays:
        on_progress()
        return [_with_overlay(job.overlays, task, scan, result, last[0]) for result in results]
    return results


def main() -> None:
    # Libraries' warnings can quote a header, and with it a patient's name.
    warnings.simplefilter("ignore")
    cv2.setNumThreads(0)
    # Native decoders print to standard output, so the replies need a channel of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    last_reply = time.monotonic()

    def reply(message: object) -> None:
        nonlocal last_reply
        pickle.dump(message, replies)
        replies.flush()
        last_reply = time.monotonic()

    def heartbeat() -> None:
        if time.monotonic() - last_reply > _HEARTBEAT_S:
            reply(None)

    try:
        job, threads = pickle.load(sys.stdin.buffer)
        os.environ[THREADS_VARIABLE] = str(threads)
        engine = engine_for(job.settings)
        reply(engine.model_id)
        os.dup2(1, 2)
        if job.is_background and hasattr(os, "nice"):
            os.nice(10)
        while True:
            task: Task = pickle.load(sys.stdin.buffer)
            try:
                results = measure_task(job, task, heartbeat)
            except NoMeasurement as failure:
                results = [Result.of_failure(task.source, failure, engine.model_id)]
            reply([result.to_json() for result in results])
    except (EOFError, BrokenPipeError):
        return
    except (UsageError, OSError) as error:
        reply(error)


if __name__ == "__main__":
    main()
