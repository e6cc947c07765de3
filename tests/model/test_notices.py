import ast
import importlib
import json
import pkgutil
import re
from dataclasses import replace

import numpy as np
import pytest

import fetometry
from fetometry.measuring.scaling import GivenScale
from fetometry.model import scan_notices
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import Box, Scale
from fetometry.model.notices import NoticeKind, Reader
from fetometry.reports.html import html_report
from fetometry.review.advice import advice_on
from fetometry.scans.scan import Pane, Scan
from tests.exams.made_up import study
from tests.support import ROOT, phantom

UNSCALED = NoticeKind("unscaled", "{names}: no scale{remedy}.", " (--scales)", ", so set one")


def declared_kinds():
    for package in ("exams", "sources", "services", "review", "model"):
        path = importlib.import_module(f"fetometry.{package}").__path__
        for module in pkgutil.walk_packages(path, f"fetometry.{package}."):
            for value in vars(importlib.import_module(module.name)).values():
                values = value.values() if isinstance(value, dict) else [value]
                yield from (each for each in values if isinstance(each, NoticeKind))


def test_a_notice_is_worded_for_each_reader_and_so_is_an_error_that_carries_one():
    notice = UNSCALED(names=("HC", "AC"))
    assert [UsageError(notice).text(reader) for reader in Reader] == [
        "HC, AC: no scale (--scales).",
        "HC, AC: no scale, so set one.",
        "HC, AC: no scale.",
    ]
    assert str(UsageError(notice)) == notice.text(Reader.COMMAND)


def test_the_page_adds_no_advice_of_its_own_to_an_error():
    locked = "The decisions are locked. Name another file with --decisions."
    assert UsageError(locked).text(Reader.PAGE) == locked


def test_only_the_commands_reader_is_told_of_options():
    kinds = set(declared_kinds())
    assert len(kinds) > 50
    assert [kind.code for kind in kinds if "--" in kind.finding + kind.page] == []


def test_the_page_words_a_refusal_and_a_missing_scale_with_its_own_controls():
    (refused,), (unscaled,) = (
        fetometry.measure(phantom(plane).frame) for plane in ("other", "head")
    )
    assert "--" in refused.message and "--" in " ".join(unscaled.notes)
    assert advice_on(unscaled) == ["No scale is known, so lengths are in pixels. Use Set scale."]
    assert "choose its plane" in advice_on(refused)[0]


def scale_conflict():
    scan = Scan("head.dcm", (Pane(Box(0, 0, 800, 540), Scale(0.2, 0.2)),), iter)
    conflict = GivenScale.of(np.float32(0.125)).applied(scan).panes[0].conflict
    refusal = NoMeasurement(fetometry.Reason.SCALE_CONFLICT, conflict)
    return fetometry.Result(source="study/head.dcm").failed(refusal)


def test_a_stored_scale_conflict_is_worded_with_its_numbers_for_each_reader():
    record = json.loads(scale_conflict().to_json())
    finding = "The header states 0.2 x 0.2 mm, but the flag gives 0.125 x 0.125 mm per pixel."
    assert record["message"] == f"{finding} Drop the given scale, or add --ignore-header-scale."
    assert record["cause"]["code"] == "given-against-header"
    assert record["cause"]["facts"]["given_x"] == 0.125

    stored = fetometry.Result.from_json(json.dumps(record))
    assert stored == scale_conflict()
    assert advice_on(stored) == [f"{finding} Use Set scale, and then choose its plane."]


def test_a_report_gives_a_records_findings_without_the_commands_options():
    head, *others = study()
    noted = replace(head, notices=(scan_notices.RULERS_DISAGREE(),))
    report = html_report(fetometry.assess([noted, *others, scale_conflict()]))
    assert "rulers disagree, so lengths are in pixels." in report
    assert "but the flag gives 0.125 x 0.125 mm per pixel." in report
    assert "--ignore-header-scale" not in report and "--scales" not in report


def test_numpys_numbers_are_stored_as_facts():
    notice = scan_notices.DAMAGED_FRAMES(count=np.int64(3), are="are")
    record = json.loads(fetometry.Result(source="clip.avi", notices=(notice,)).to_json())
    assert record["notes"] == ["3 of the clip's frames are damaged or missing."]
    assert record["notices"] == [{"code": "damaged-frames", "facts": {"count": 3, "are": "are"}}]


@pytest.mark.parametrize(
    "notices",
    [
        [],
        [{"code": "of-a-later-release", "facts": {"mm": 3}}],
        [{"code": "no-such-size", "facts": {}}],
        [{"code": "no-such-size", "facts": {"name": "HC", "mm": "many"}}],
        [{"code": "no-scale", "facts": {}}],
    ],
)
def test_the_words_that_another_release_stored_are_kept(notices):
    words = {"reason": "corrupt", "message": "It is {remedy} cut.", "notes": ["Of {0} 5%."]}
    record = {"format": 1, "source": "a.png", "notices": notices} | words
    result = fetometry.Result.from_json(json.dumps(record))
    assert (result.message, result.notes) == ("It is {remedy} cut.", ("Of {0} 5%.",))
    assert fetometry.Result.from_json(result.to_json()) == result


def test_what_measuring_says_is_listed_with_the_records_notices_and_names_no_option_in_words():
    for package in ("batch", "engines", "measuring", "scans", "screens"):
        for path in (ROOT / "src/fetometry" / package).rglob("*.py"):
            source = path.read_text("utf-8")
            assert "NoticeKind(" not in source, f"Move it from {path} to scan_notices."
            for call in ast.walk(ast.parse(source)) if "NoMeasurement(" in source else ():
                if isinstance(call, ast.Call) and ast.unparse(call.func) == "NoMeasurement":
                    assert not re.search(r" --\w", ast.unparse(call)), path
