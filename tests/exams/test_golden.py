"""What release 0.2.0 wrote is still written. Keys and columns may be added, and nothing else."""

import csv
import json
import re
from functools import cache
from pathlib import Path

import pytest

from tests.exams.made_up import csv_text, pinned_exams, sr_text

GOLDEN = Path(__file__).with_name("golden")
NAMES = ["ordinary", "small", "twins", "undated", "typed"]
exams = cache(pinned_exams)


def with_keys_of(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: with_keys_of(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(with_keys_of, old, new))
    return new


@pytest.mark.parametrize("name", NAMES)
def test_the_json_holds_all_that_it_did(name):
    old = json.loads((GOLDEN / f"{name}.json").read_text())
    new = [json.loads(exam.to_json()) for exam in exams()[name]]
    for exam in (*old, *new):
        del exam["id"]  # It now depends on the user's key.
    assert with_keys_of(old, new) == old


def test_the_table_starts_with_the_columns_that_it_had():
    old = list(csv.reader((GOLDEN / "exams.csv").read_text().splitlines()))
    everyone = [exam for name in NAMES for exam in exams()[name]]
    new = list(csv.reader(csv_text(everyone).splitlines()))
    keyed = old[0].index("exam_id")
    for row in (*old, *new):
        del row[keyed]
    assert [row[: len(old[0])] for row in new] == old


@pytest.mark.parametrize("name", NAMES)
def test_the_sr_is_as_it_was_but_names_no_option(name):
    old = (GOLDEN / f"{name}.sr.txt").read_text()
    lines = sr_text(exams()[name]).splitlines(keepends=True)
    assert "".join(line for line in lines if not re.search("FGR-|Delphi", line)) == re.sub(
        r" \(--[^)]*\)", "", old
    )
