"""What a worker does with a task. Importing this takes a good part of a worker's start."""

from collections.abc import Callable
from dataclasses import replace

from fetometry.batch.job import Job, Task
from fetometry.measuring.sources import Measurer, engine_for
from fetometry.model import scan_notices
from fetometry.model.bugs import describe_bug
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.vocabulary import Reason
from fetometry.results import Result
from fetometry.scans.origin import Origin


def _measurer(job: Job) -> Measurer:
    if job.decisions is None:
        return Measurer(job.settings)
    from fetometry.decisions.store import DecisionStore

    return Measurer(job.settings, DecisionStore(job.decisions))


class Answerer:
    def __init__(self, job: Job, on_progress: Callable[[], None]) -> None:
        self._job = job
        self._on_progress = on_progress
        self._measurer = _measurer(job)
        self.model_id = engine_for(job.settings).model_id

    def _results(self, task: Task) -> list[Result]:
        measurer, job, on_progress = self._measurer, self._job, self._on_progress
        if job.overlays:
            from fetometry.batch.overlay_files import results_with_overlays

            results = results_with_overlays(measurer, job, task, on_progress)
        else:
            results = measurer.results(task.path, task.scale, task.source, lambda *_: on_progress())
        if job.keeps_origins:
            return results
        return [replace(result, origin=Origin()) for result in results]

    def answer(self, task: Task, reply: Callable[[object], None]) -> None:
        try:
            reply(self._results(task))
        except (UsageError, OSError):
            raise  # Such as a full disk, which every other file would meet too.
        except MemoryError:
            reply(NoMeasurement(Reason.CRASHED, scan_notices.OUT_OF_MEMORY()))
        except Exception as error:
            reply(NoMeasurement(Reason.INTERNAL_ERROR, describe_bug(error)))
