"""The node at work: it receives, measures, reports and sends, each in threads of its own."""

import sqlite3
import threading
from collections.abc import Callable
from dataclasses import dataclass

from pynetdicom import _config

from fetometry.model.errors import UsageError
from fetometry.pacs.logs import cause_of, log
from fetometry.pacs.measuring import Backlog, MeasuringLane, lane_count
from fetometry.pacs.pauses import pause_after_s
from fetometry.pacs.receiving.intake import Intake
from fetometry.pacs.receiving.listener import Listener
from fetometry.pacs.reporting import Reporter
from fetometry.pacs.sending import ArchiveUnreachable, Sender
from fetometry.pacs.setup import NodeSetup
from fetometry.pacs.spool.store import Spool
from fetometry.pacs.spool.troubles import Trouble
from fetometry.services.options import Options

_LOOK_EVERY_S = 0.1
_TEND_EVERY_S = 1.0
_FAILED = {
    Trouble.CANNOT_MEASURE: "An object could not be measured",
    Trouble.SPOOL_ERROR: "The spool could not be used",
}


@dataclass(slots=True)
class _Chore:
    step: Callable[[], bool]
    """Does one piece of work. False if there was none."""
    trouble: Trouble
    """What an error in it is listed as."""
    rest_s: float
    wake: threading.Event | None = None
    failures: int = 0


class Node:
    """Call `start`, and `stop` whether or not that succeeded."""

    def __init__(self, setup: NodeSetup, options: Options) -> None:
        _config.LOG_HANDLER_LEVEL = "none"  # pynetdicom would format every packet for its log.
        self._setup = setup
        self._stopping = threading.Event()
        self._has_reports = threading.Event()
        self._threads: list[threading.Thread] = []
        try:
            self.spool = Spool(
                setup.spool, setup.cap_bytes, setup.with_picture, setup.quiet_s, setup.with_pdf
            )
        except sqlite3.Error as error:
            raise UsageError(
                f"The spool's database cannot be used ({cause_of(error)}). "
                "If its disk is full, free a megabyte and start again."
            ) from error
        self._backlog = Backlog(self.spool.folder)
        self._intake = Intake(self.spool, self._backlog, setup.keeps_copies)
        self._listener: Listener | None = None
        self._lanes = [
            MeasuringLane(self._backlog, self.spool.folder, options)
            for _ in range(lane_count(options))
        ]
        reporter = Reporter(setup, options, self.spool, self._backlog, self._has_reports.set)
        sender = Sender(setup, self.spool)
        self._chores = [
            *(
                _Chore(
                    lane.measure_next, Trouble.CANNOT_MEASURE, _TEND_EVERY_S, self._backlog.has_work
                )
                for lane in self._lanes
            ),
            _Chore(reporter.report_next, Trouble.SPOOL_ERROR, _LOOK_EVERY_S),
            _Chore(sender.send_new, Trouble.SPOOL_ERROR, _TEND_EVERY_S, self._has_reports),
            _Chore(sender.retry_next, Trouble.SPOOL_ERROR, _LOOK_EVERY_S),
            _Chore(self._tend, Trouble.SPOOL_ERROR, _TEND_EVERY_S),
        ]

    def start(self) -> int:
        """Returns once it listens, and gives its port."""
        model_id = self._lanes[0].model_id
        self._listener = Listener(self._setup, self._intake)
        for chore in self._chores:
            self.spool.troubles.clear(chore.trouble)
        self._backlog.add(self.spool.inbox.waiting_objects())
        for chore in self._chores:
            thread = threading.Thread(target=self._repeat, args=(chore,), daemon=True)
            thread.start()
            self._threads.append(thread)
        host, port = self._listener.socket.getsockname()[:2]
        log.info("%s, with model %s, listens on %s:%d", self._setup.title, model_id, host, port)
        return int(port)

    def stop(self) -> None:
        """Waits for no peer. The spool is safe at every moment, so the process may then end."""
        self._stopping.set()
        self._backlog.has_work.set()
        self._has_reports.set()
        if self._listener is not None:
            self._listener.close()
        for lane in self._lanes:
            lane.close()

    def close(self) -> None:
        """After `stop`, wait for the work in hand and let go of the spool."""
        for thread in self._threads:
            thread.join()
        self.spool.close()

    def _tend(self) -> bool:
        self.spool.folder.show_life()
        self.spool.room.tend()
        count = self.spool.expire(self._setup.keep_s)
        if count:
            log.info("Deleted %d old studies from the spool.", count)
        self._intake.look_for_room()
        if not self.spool.outbox.has_pending():
            self.spool.troubles.clear(Trouble.ARCHIVE_UNREACHABLE)
        return False

    def _take_step(self, chore: _Chore) -> bool:
        troubles = self.spool.troubles
        try:
            has_worked = chore.step()
        except ArchiveUnreachable as error:
            chore.failures += 1
            troubles.note(Trouble.ARCHIVE_UNREACHABLE, error.cause)
            return False
        except Exception as error:
            chore.failures += 1
            if not self._stopping.is_set():
                cause = f"{_FAILED[chore.trouble]} ({cause_of(error)}). It will be tried again."
                troubles.note(chore.trouble, cause)
            return False
        if chore.failures:
            chore.failures = 0
            troubles.clear(chore.trouble)
        return has_worked

    def _repeat(self, chore: _Chore) -> None:
        """One that fails, as on a full disk or with the archive down, is tried ever more slowly."""
        while not self._stopping.is_set():
            if self._take_step(chore):
                continue
            if chore.failures:
                self._stopping.wait(pause_after_s(chore.failures))
            elif chore.wake is None:
                self._stopping.wait(chore.rest_s)
            elif chore.wake.wait(chore.rest_s):
                chore.wake.clear()
