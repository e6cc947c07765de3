"""Measuring the spool's objects in worker processes, as they arrive."""

import pickle
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterable, Sequence

from fetometry.batch.isolation import Worker
from fetometry.batch.job import Task
from fetometry.measuring.scaling import GivenScale
from fetometry.model.errors import NoMeasurement
from fetometry.pacs.spool.folder import SpoolFolder
from fetometry.pacs.spool.inbox import HeldObject
from fetometry.parallel import core_count
from fetometry.results import Result
from fetometry.scans.origin import Origin
from fetometry.services.options import Options


def lane_count(options: Options) -> int:
    return options.workers or core_count()


class Backlog:
    """The objects that have no results yet. It is in memory, since every start measures afresh."""

    def __init__(self, folder: SpoolFolder) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._queued: OrderedDict[HeldObject, None] = OrderedDict()
        self._unfinished: set[HeldObject] = set()
        self._count_by_study: Counter[str] = Counter()
        self.has_work = threading.Event()

    def add(self, objects: Iterable[HeldObject]) -> None:
        with self._lock:
            for held in objects:
                if held not in self._unfinished:
                    self._unfinished.add(held)
                    self._queued[held] = None
                    self._count_by_study[held.study] += 1
        self.has_work.set()

    def take(self) -> HeldObject | None:
        with self._lock:
            if not self._queued:
                return None
            oldest, _ = self._queued.popitem(last=False)
            return oldest

    def put_back(self, held: HeldObject) -> None:
        """At the end, so that it holds up no other."""
        with self._lock:
            self._queued[held] = None

    def finish(self, held: HeldObject, results: list[Result]) -> None:
        path = self._folder.results_of(held.file)
        path.write_bytes(pickle.dumps(results))
        if not (self._folder.files / held.file).exists():  # It was replaced meanwhile.
            path.unlink(missing_ok=True)
        with self._lock:
            self._unfinished.remove(held)
            self._count_by_study[held.study] -= 1
            if not self._count_by_study[held.study]:
                del self._count_by_study[held.study]

    def is_measuring(self, study: str) -> bool:
        return study in self._count_by_study

    def results_of(self, objects: Sequence[HeldObject]) -> list[Result] | None:
        """None if some have yet to be measured. Those are queued."""
        results = []
        unmeasured = []
        for held in objects:
            try:
                results += pickle.loads(self._folder.results_of(held.file).read_bytes())
            except (FileNotFoundError, EOFError, pickle.UnpicklingError):
                unmeasured.append(held)
        if unmeasured:
            self.add(unmeasured)
            return None
        return results


class MeasuringLane:
    """One worker process, and the thread's work of feeding it."""

    def __init__(self, backlog: Backlog, folder: SpoolFolder, options: Options) -> None:
        self._backlog = backlog
        self._folder = folder
        self._options = options
        self._scale = GivenScale.of(options.mm_per_pixel, options.settings.ignore_header_scale)
        self._worker = self._start_worker()
        self._is_closed = False

    def _start_worker(self) -> Worker:
        threads = max(1, core_count() // lane_count(self._options))
        return Worker(self._options.job(), threads)

    @property
    def model_id(self) -> str:
        """Waits until the model is loaded."""
        return self._worker.model_id

    def _results(self, held: HeldObject) -> list[Result]:
        # The key, unlike the file's name, is the same when the object is sent again.
        task = Task(held.object, str(self._folder.files / held.file), self._scale)
        (outcome,) = self._worker.measure([task])
        if isinstance(outcome, NoMeasurement):  # The machine may have killed or starved it.
            (outcome,) = self._worker.measure([task])
        if isinstance(outcome, NoMeasurement):
            origin = Origin(str(self._folder.files))
            return [Result.of_failure(held.object, outcome, self.model_id, origin)]
        return outcome

    def _results_or_restart(self, held: HeldObject) -> list[Result]:
        try:
            return self._results(held)
        except Exception:
            if not self._is_closed:  # A worker that has raised an error only ever repeats it.
                self._worker.close()
                self._worker = self._start_worker()
            raise

    def measure_next(self) -> bool:
        """False if there was nothing to measure."""
        held = self._backlog.take()
        if held is None:
            return False
        try:
            results = self._results_or_restart(held)
            if self._is_closed:  # Its worker was killed, which is no fault of the file.
                return False
            self._backlog.finish(held, results)
        except Exception:
            self._backlog.put_back(held)
            raise
        return True

    def close(self) -> None:
        self._is_closed = True
        self._worker.close()
