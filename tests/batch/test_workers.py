"""A worker that is starved, killed or restarted is neither a bad file nor a broken install."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fetometry.batch import isolation, starving
from fetometry.batch.isolation import Worker
from fetometry.batch.job import Job, Task
from fetometry.batch.starving import StarvationClock
from fetometry.measuring.scaling import GivenScale
from fetometry.model.errors import UsageError
from fetometry.settings import Settings
from tests.support import wait_until

TASK = Task("scan", "/scan", GivenScale())
STAND_IN = """
import pickle, sys, time
def reply(message):
    sys.stdout.buffer.write(pickle.dumps(message))
    sys.stdout.flush()
{start}
reply("net")
while sys.stdin.buffer.read1():
    {work}
    reply(["measured"])
    time.sleep(600)
"""


@pytest.fixture
def stand_in(monkeypatch):
    """Sets what the workers that start from now on do, and gives those that have started."""
    started = []

    def install(start="pass", work="pass"):
        def launch():
            command = [sys.executable, "-S", "-c", STAND_IN.format(start=start, work=work)]
            started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            return started[-1]

        monkeypatch.setattr(isolation, "worker_process", launch)
        return started

    return install


def new_worker(timeout_s=60):
    return closing(Worker(Job(Settings(), timeout_s=timeout_s), threads=1))


def test_the_time_that_a_worker_is_starved_is_given_back_and_no_more(stand_in, monkeypatch):
    stand_in(work="time.sleep(0.5)")
    laps_s = iter([60])
    monkeypatch.setattr(StarvationClock, "lap_s", lambda _: next(laps_s, 0))
    with new_worker(timeout_s=0.1) as worker:
        assert worker.measure([TASK]) == [["measured"]]
        assert worker.measure([TASK])[0].reason == "timed-out"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells how long a process waits")
def test_a_process_that_shares_its_core_is_starved_and_one_that_is_stopped_is_not():
    spinners = [subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) for _ in "ab"]
    try:
        for spinner in spinners:
            os.sched_setaffinity(spinner.pid, [min(os.sched_getaffinity(0))])
        clock = StarvationClock(spinners[0].pid)
        time.sleep(0.6)
        spinners[0].send_signal(signal.SIGSTOP)
        os.waitpid(spinners[0].pid, os.WUNTRACED)
        assert clock.lap_s() > 0.15
        time.sleep(0.2)
        assert clock.lap_s() == 0
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    assert clock.lap_s() == 0


def test_a_wait_that_is_not_over_counts_too(monkeypatch):
    waiting = {"1": starving._ThreadTimes(ran_s=2, waited_s=5, is_ready=True)}
    monkeypatch.setattr(starving, "_times_by_thread", lambda _: waiting)
    clock = StarvationClock(1)
    time.sleep(0.1)
    assert clock.lap_s() >= 0.1


def test_a_worker_that_spins_still_times_out(stand_in):
    stand_in(work="while True: pass")
    with new_worker(timeout_s=0.2) as worker:
        assert worker.measure([TASK])[0].reason == "timed-out"


def test_asking_for_the_model_during_a_restart_takes_no_files_results(stand_in):
    """A batch asks as it writes the row of the file that caused the restart."""
    started = stand_in(work="sys.exit(3)")
    with ThreadPoolExecutor() as threads, new_worker(timeout_s=10) as worker:
        assert worker.measure([TASK])[0].reason == "crashed"
        stand_in(start="time.sleep(0.5)")
        measuring = threads.submit(worker.measure, [TASK])
        wait_until(lambda: len(started) == 2)
        time.sleep(0.1)
        assert worker.model_id == "net"
        assert measuring.result() == [["measured"]]


def test_a_worker_that_is_killed_as_it_starts_costs_one_file(stand_in):
    started = stand_in(start="time.sleep(600)")
    with new_worker() as worker:
        stand_in()
        threading.Timer(0.3, started[0].kill).start()
        failure, measured = worker.measure([TASK] * 2)
    assert (failure.reason, measured) == ("crashed", ["measured"])


def test_only_a_worker_that_fails_by_itself_points_to_the_install(stand_in):
    stand_in(start="time.sleep(600)")
    with new_worker() as worker:
        worker.close()
        assert [outcome.reason for outcome in worker.measure([TASK] * 2)] == ["crashed"] * 2
        with pytest.raises(UsageError, match=r"was stopped as it started.*Try again\.$"):
            _ = worker.model_id
    stand_in(start="sys.exit(1)")
    with new_worker() as worker, pytest.raises(UsageError, match=r"status 1.*reinstall"):
        _ = worker.model_id
