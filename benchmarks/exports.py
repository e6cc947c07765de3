"""An open export's tables and pages, in CPU seconds. One exam is measured, and stands for all.

Run it as `python -m benchmarks.exports FILES...`.
"""

import copy
import os
import sys
import tempfile
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest

from benchmarks.common import show
from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.measuring.sources import Measurer
from tests.review.start.support import HeldPool, start_page
from tests.review.support import call

_ADDRESSES = {
    "All exams": "api/exam-table.csv",
    "All scans": "api/table",
    "Cohort table": "api/cohort-table.csv",
    "Cohort index": "cohort/intergrowth/index.html",
    "Audit": "audit",
}
_COPIES_OF_EACH_VIEW = 2


def _write_export(files):
    """Each file is a few bytes of its own, with the name of the view that stands for it."""
    views = [Path(path).name for path in write_simulated_exam(Path("exam"))]
    for number in range(files):
        exam, place = divmod(number, _COPIES_OF_EACH_VIEW * len(views))
        path = Path("export", str(exam), f"{place}.{views[place % len(views)]}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(number))


def _instant_submit():
    measured = {}

    def results_of(job, task):
        view, exam = Path(task.path).name.partition(".")[2], Path(task.path).parent
        if view not in measured:
            path = os.path.abspath(f"exam/{view}")
            (measured[view],) = Measurer(job.settings).results(path, task.scale, path)
        origin = copy.copy(measured[view].origin)
        origin.folder = str(exam)
        study_uid = f"1.2.{exam.name}"
        return [replace(measured[view], source=task.source, study_uid=study_uid, origin=origin)]

    def submit(pool, tasks):
        future = Future()
        future.set_result([results_of(pool.job, task) for task in tasks])
        return future

    return submit


def _timed(action):
    started = time.process_time()
    outcome = action()
    return f"{time.process_time() - started:.1f}", outcome


def _row(session, files):
    _write_export(files)
    opening_s, (_, opened) = _timed(lambda: session.post("open", path="export"))
    link = session.link_of(opened)
    listing_s, _ = _timed(lambda: call(link, "api/labels"))  # It waits for the last file.
    row = [f"{files:,} scans", opening_s, listing_s]
    for address in _ADDRESSES.values():
        seconds, (status, content) = _timed(lambda address=address: call(link, address))
        assert status == 200, content
        row.append(seconds)
    return row


def _row_in_a_new_folder(files):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(scratch)
        monkeypatch.setenv("XDG_CONFIG_HOME", scratch)
        with patch.object(HeldPool, "submit", _instant_submit()), start_page(monkeypatch) as page:
            return _row(page, files)


if __name__ == "__main__":
    rows = [_row_in_a_new_folder(int(files)) for files in sys.argv[1:]]
    show(("Open export", "Opening", "Listing", *_ADDRESSES), rows)
