"""How long a process is kept from the processor, by which a starved one differs from a hung one."""

from contextlib import suppress
from pathlib import Path

_NS_PER_S = 1e9


def _waits_by_thread_s(pid: int) -> dict[str, float]:
    """Linux's time on the run queue. Other systems do not tell it, and give no threads."""
    waits_s = {}
    with suppress(OSError):  # The process may have ended.
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                _ran_ns, waited_ns, _turns = (thread / "schedstat").read_bytes().split()
                waits_s[thread.name] = int(waited_ns) / _NS_PER_S
    return waits_s


class StarvationClock:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._waits_s = _waits_by_thread_s(pid)

    def lap_s(self) -> float:
        """The longest that any of its threads was ready and not let run, since the last lap."""
        before_s, self._waits_s = self._waits_s, _waits_by_thread_s(self._pid)
        laps_s = (wait_s - before_s.get(thread, 0) for thread, wait_s in self._waits_s.items())
        return max(laps_s, default=0)
