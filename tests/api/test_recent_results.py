"""In Python, an export that is asked about again is not measured again."""

from pathlib import Path

import fetometry
from fetometry.batch.pools import LocalPool
from tests.support import phantom, save_png


def test_only_what_has_changed_is_measured_again(monkeypatch):
    measured, submit = [], LocalPool.submit

    def watched_submit(pool, tasks):
        measured.extend(Path(task.path).name for task in tasks)
        return submit(pool, tasks)

    def row_and_files(mm_per_pixel=0.15, **options):
        measured.clear()
        (row,) = fetometry.cohort("export", mm_per_pixel=mm_per_pixel, workers=1, **options)
        return row, sorted(measured)

    monkeypatch.setattr(LocalPool, "submit", watched_submit)
    for plane in ("head", "femur"):
        save_png(Path("export/visit", f"{plane}.png"), phantom(plane).frame)
    first, files = row_and_files()
    assert first["HC_mm"] and files == ["femur.png", "head.png"]
    assert row_and_files() == (first, [])

    save_png(Path("export/visit/head.png"), phantom("abdomen").frame)
    changed, files = row_and_files(chart="who")
    assert (changed["HC_mm"], files) == (None, ["head.png"])
    assert row_and_files(mm_per_pixel=0.16)[1] == ["femur.png", "head.png"]
