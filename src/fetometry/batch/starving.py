"""How long a process is kept from the processor, by which a starved one differs from a hung one."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_NS_PER_S = 1e9
_READY_STATE = b"R"


class _ThreadTimes(NamedTuple):
    ran_s: float = 0
    waited_s: float = 0
    """On the run queue. A wait is added only once it is over."""
    is_ready: bool = False


def _times_of(thread: Path) -> _ThreadTimes:
    ran_ns, waited_ns, _turns = (thread / "schedstat").read_bytes().split()
    _, _, after_name = (thread / "stat").read_bytes().rpartition(b") ")
    is_ready = after_name.startswith(_READY_STATE)
    return _ThreadTimes(int(ran_ns) / _NS_PER_S, int(waited_ns) / _NS_PER_S, is_ready)


def _times_by_thread(pid: int) -> dict[str, _ThreadTimes]:
    """Only Linux tells them. Elsewhere there are none."""
    times = {}
    with suppress(OSError):  # The process, or one of its threads, may have ended.
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                times[thread.name] = _times_of(thread)
    return times


def _starved_s(before: _ThreadTimes, now: _ThreadTimes, elapsed_s: float) -> float:
    if now.is_ready:  # It may be in the middle of a long wait.
        return elapsed_s - (now.ran_s - before.ran_s)
    return now.waited_s - before.waited_s


class StarvationClock:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._times, self._lapped_at = _times_by_thread(pid), time.monotonic()

    def lap_s(self) -> float:
        """The longest that any of its threads was ready and not let run, since the last lap."""
        before, started_at = self._times, self._lapped_at
        self._times, self._lapped_at = _times_by_thread(self._pid), time.monotonic()
        elapsed_s = self._lapped_at - started_at
        laps_s = (
            _starved_s(before.get(thread, _ThreadTimes()), now, elapsed_s)
            for thread, now in self._times.items()
        )
        return max(laps_s, default=0)
