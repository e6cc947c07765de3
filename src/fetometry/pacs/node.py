"""The node at work: one thread each measures, reports and sends what the spool holds."""

import logging
import pickle
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from fetometry.batch.job import Task
from fetometry.batch.pools import Pool
from fetometry.measuring.scaling import Scales
from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import ChartName, Status
from fetometry.pacs.reporting import reports_of
from fetometry.pacs.sending import Sender
from fetometry.pacs.spool import Spool
from fetometry.results import Result
from fetometry.scans.origin import Origin

log = logging.getLogger("fetometry.node")
_MEASURED_AT_ONCE = 32
_LOOK_EVERY_S, _EXPIRE_EVERY_S, _LONGEST_PAUSE_S = 0.1, 5.0, 30.0


@dataclass(frozen=True, slots=True)
class Policy:
    quiet_s: float
    keep_s: float
    chart: ChartName
    with_picture: bool


class Node:
    def __init__(self, spool: Spool, pool: Pool, sender: Sender, policy: Policy) -> None:
        self._spool, self._pool, self._sender, self._policy = spool, pool, sender, policy
        self._has_arrivals, self._has_reports = threading.Event(), threading.Event()
        self._scales, self._is_stopping = Scales(None, None, False, ()), False
        if not policy.with_picture:
            spool.forget_unsent_pictures()

    def on_arrival(self) -> None:
        self._has_arrivals.set()

    def _measure(self) -> bool:
        while paths := self._spool.unmeasured(_MEASURED_AT_ONCE):
            tasks = [Task(p.name, str(p), self._scales.for_file(str(p))) for p in paths]
            futures, packed = [self._pool.submit([task]) for task in tasks], {}
            for path, future in zip(paths, futures, strict=True):
                (outcome,) = future.result()
                if isinstance(outcome, NoMeasurement):
                    origin = Origin(str(path.parent))
                    outcome = [Result.of_failure(path.name, outcome, self._pool.model_id, origin)]
                packed[path] = pickle.dumps(outcome)
            if self._is_stopping:  # Its workers are being killed, which is no fault of a file.
                break
            self._spool.keep_results(packed)
        return True

    def _report_on(self, study: str, arrivals: int, results: list[Result]) -> None:
        earlier, policy = self._spool.last_reports(study), self._policy
        for reason, count in Counter(r.reason for r in results if r.status == Status.ERROR).items():
            log.warning("Study %s: %d of its files could not be read (%s).", study, count, reason)
        try:
            reports = list(reports_of(results, earlier, policy.chart, policy.with_picture))
        except OSError:
            raise
        except Exception as error:  # Its text may quote a header. Other studies must go on.
            log.error("Study %s: no report could be made (%s).", study, type(error).__name__)
            self._spool.conclude(study, arrivals, "failed", [])
            return
        self._spool.conclude(
            study, arrivals, "reported" if reports or earlier else "empty", reports
        )
        if reports:
            views = sum(bool(result.measurements) for result in results)
            log.info("Study %s: reported, with %d views measured.", study, views)
            self._has_reports.set()
        else:
            log.info(
                "Study %s: nothing %sto measure. Nothing is sent.", study, "new " * bool(earlier)
            )

    def _report(self) -> bool:
        while quiet := self._spool.next_quiet(self._policy.quiet_s):
            study, arrivals, packed = quiet
            self._report_on(study, arrivals, [r for each in packed for r in pickle.loads(each)])
        return True

    def _expire(self) -> bool:
        if count := self._spool.expire(self._policy.keep_s):
            log.info("Deleted %d old studies from the spool.", count)
        return True

    def stop(self) -> None:
        self._is_stopping = True

    def start(self) -> None:
        for job, wake, every_s in (
            (self._measure, self._has_arrivals, _LONGEST_PAUSE_S),
            (self._report, threading.Event(), _LOOK_EVERY_S),
            (self._sender.send_all, self._has_reports, _LONGEST_PAUSE_S),
            (self._expire, threading.Event(), _EXPIRE_EVERY_S),
        ):
            threading.Thread(target=_repeat, args=(job, wake, every_s), daemon=True).start()


def _repeat(job: Callable[[], bool], wake: threading.Event, every_s: float) -> None:
    """A job that fails, as on a full disk or with the archive down, is tried ever more slowly."""
    pause_s = 0.0
    while True:
        wake.clear()
        try:
            is_done = job()
        except Exception as error:
            log.error("%s in %s. It will be tried again.", type(error).__name__, job.__name__)
            is_done = False
        pause_s = 0 if is_done else min(_LONGEST_PAUSE_S, max(0.5, 1.5 * pause_s))
        wake.wait(pause_s or every_s)
