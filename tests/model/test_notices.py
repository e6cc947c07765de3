import importlib
import pkgutil

import fetometry
from fetometry.model.errors import UsageError
from fetometry.model.notices import NoticeKind, Reader
from fetometry.review.advice import advice_on
from tests.support import phantom

UNSCALED = NoticeKind("unscaled", "{names}: no scale{remedy}.", " (--scales)", ", so set one")


def declared_kinds():
    for package in ("exams", "sources", "services", "review"):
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
