"""Starting worker processes. This imports almost nothing, so that one can start first of all."""

import os
import subprocess
import sys

_TUNING = {
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc hands each frame's memory back to the system, and has to ask for it again.
    "MALLOC_MMAP_THRESHOLD_": str(4 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(16 * 2**20),
}
_spare: list[subprocess.Popen[bytes]] = []


def _launch() -> subprocess.Popen[bytes]:
    # -P keeps the current folder, which may be someone's export, off the import path.
    command = [sys.executable, "-P", "-m", "fetometry.batch.worker"]
    environment = os.environ | _TUNING
    # A session of its own keeps Ctrl-C for the parent. The worker ends when its input does.
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        start_new_session=True,
    )


def launch_spare() -> None:
    _spare.append(_launch())


def worker_process() -> subprocess.Popen[bytes]:
    return _spare.pop() if _spare else _launch()
