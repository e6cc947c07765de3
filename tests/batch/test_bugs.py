"""A bug of ours is never blamed on a file, and a journal is its owner's alone."""

import os
import stat
from contextlib import closing
from pathlib import Path

import pytest

from fetometry import measure, measure_many
from fetometry.batch.journal import Journal
from fetometry.model.bugs import InternalError
from tests.support import dicom, phantom, save_dicom

SABOTAGE = """
import {module} as module
working, calls = module.{function}, []
def broken(*arguments, **options):
    calls.append(arguments)
    if len(calls) == 1:
        raise {error}("Secret^Sue")
    return working(*arguments, **options)
module.{function} = broken
"""


@pytest.fixture
def sabotage(tmp_path, monkeypatch):
    """Makes a function fail on its first call in each worker."""

    def install(module, function, error="KeyError"):
        (folder := tmp_path / "sabotage").mkdir()
        code = SABOTAGE.format(module=f"fetometry.{module}", function=function, error=error)
        (folder / "sitecustomize.py").write_text(code)
        paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))

    return install


@pytest.mark.parametrize(
    ("module", "function", "error"),
    [
        ("measuring.sources", "read_scan_or_report", "EOFError"),
        ("scans.plain_png", "to_picture", "KeyError"),
    ],
)
def test_a_bug_in_a_worker_costs_one_file_and_names_its_place(
    scans, sabotage, module, function, error
):
    sabotage(module, function, error)
    failed, *others = measure_many(scans, workers=1)
    assert (failed.status, failed.reason) == ("error", "internal-error")
    assert "bug in fetometry" in failed.message
    assert f"{error} at fetometry/{module.replace('.', '/')}.py:" in failed.message
    assert "Secret" not in failed.to_json()
    assert all(result.was_examined for result in others)


def test_a_bug_as_a_worker_starts_is_ours_too(scans, sabotage):
    sabotage("measuring.sources", "engine_for")
    with pytest.raises(InternalError, match=r"KeyError at fetometry/batch/answering\.py:\d+"):
        list(measure_many(scans, workers=1))


@pytest.mark.parametrize("function", ["dicom.calibration", "dicom_pixels.to_picture"])
def test_in_python_a_bug_of_a_reader_is_raised_and_is_no_damaged_file(monkeypatch, function):
    path = save_dicom(Path("head.dcm"), dicom(phantom("head").frame))
    monkeypatch.setattr(f"fetometry.scans.{function}", lambda *_: {}["missing"])
    with pytest.raises(KeyError):
        measure(path)


@pytest.mark.parametrize("is_from_an_earlier_release", [False, True])
def test_a_journal_is_its_owners_alone(scans, is_from_an_earlier_release):
    path = Path(".out.csv.journal")
    if is_from_an_earlier_release:
        Journal(Path("out.csv")).close()
        path.chmod(0o644)
    with closing(Journal(Path("out.csv"))) as journal:
        journal.remember("Sue/head.png", "stamp", measure(scans / "head.png"))
        modes = {stat.S_IMODE(each.stat().st_mode) for each in Path().glob(".out.csv.*")}
    assert modes == {0o600}
