"""Timing, memory and the labelled scans."""

import os
import statistics
import subprocess
import time

import psutil
from threadpoolctl import threadpool_limits

from fetometry.labels.format import read_labels
from fetometry.parallel import THREADS_VARIABLE
from fetometry.reports.sheets import markdown_table
from tests.support import COMMAND, SHARED

LABELS = SHARED / "scans"
MID_BONE = ["barcelona"]


def labels(split, source=None):
    return [
        label for label in read_labels(LABELS, split, MID_BONE) if source in (None, label.source)
    ]


def one_thread():
    os.environ[THREADS_VARIABLE] = "1"
    threadpool_limits(1)


def seconds(work, repeats=5):
    """The median time, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def resident_mb(process):
    """Of a process and all its workers together."""
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(True))) / 1e6
    except psutil.Error:
        return 0


def watched(*command, output=subprocess.DEVNULL, **environment):
    """Run a command once, and give its seconds and its peak memory in MB.

    With `output=None`, what it prints is shown.
    """
    started, peak_mb = time.perf_counter(), 0
    process = psutil.Popen(
        list(map(str, command)),
        stdout=output,
        stderr=output,
        env=os.environ | environment,
    )
    while process.poll() is None:
        peak_mb = max(peak_mb, resident_mb(process))
        time.sleep(min(0.1, 0.005 + 0.02 * (time.perf_counter() - started)))
    assert process.returncode == 0, command
    return time.perf_counter() - started, peak_mb


def command_seconds(*command, repeats=9):
    return seconds(
        lambda: subprocess.run(list(map(str, command)), check=True, capture_output=True), repeats
    )


def show(header, rows):
    print(markdown_table(header, rows), end="\n\n", flush=True)


def command_row(name, *arguments):
    """The name, seconds and peak MB of one run of the command."""
    taken_s, peak_mb = watched(*COMMAND, *arguments)
    return name, f"{taken_s:.1f}", f"{peak_mb:.0f}"


def show_by_size(title, sizes, rows_of):
    """`rows_of(size)` gives rows of a name, seconds and MB. Those of each size go side by side."""
    headings = [heading for size in sizes for heading in (f"{size:,} files, s", "Peak MB")]
    small_and_large = zip(*map(rows_of, sizes), strict=True)
    show((title, *headings), [(*small, *large[1:]) for small, large in small_and_large])


def share(verdicts):
    return f"{sum(verdicts)} of {len(verdicts)} ({sum(verdicts) / max(1, len(verdicts)):.1%})"
