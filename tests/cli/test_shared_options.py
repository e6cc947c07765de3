import inspect
import sys

import pytest
import typer

import fetometry
from fetometry import cli
from fetometry.services.options import Options
from fetometry.sources.typed import Stated

EVERY_OPTION = set(inspect.signature(Options.of).parameters)
OF_ASSESSING = {"chart", "crl_formula", "bpd_convention", "prefer"}
OF_A_SHEET = {"columns", "trust_sheet"}
OF_MANY_FILES = {"scales", "workers", "scheduler", "timeout_s"}
# Stated for a whole exam, a view would turn each of its other views into a wrong number.
OF_ONE_VIEW = {"engine", "plane"}
OF_SINGLE_SCANS = {"radius_px", "every_frame", "force"}
OF_AN_EXAM = EVERY_OPTION - OF_ONE_VIEW - OF_SINGLE_SCANS - OF_A_SHEET
OPTIONS_BY_COMMAND = {
    "measure": EVERY_OPTION - OF_ASSESSING - OF_A_SHEET,
    "exam": OF_AN_EXAM,
    "review": OF_AN_EXAM | OF_A_SHEET,
    "cohort": EVERY_OPTION - OF_SINGLE_SCANS,
    "audit": (OF_AN_EXAM | OF_A_SHEET) - {"prefer"},  # It compares the two.
}
FLAGS = {"prefer": "--values", "columns": "--column", "timeout_s": "--timeout"}


def flags_of(command):
    return {each.opts[0] for each in typer.main.get_command(cli.app).commands[command].params}


def as_flags(keywords):
    return {FLAGS.get(keyword, f"--{keyword.replace('_', '-')}") for keyword in keywords}


def keywords_of(function):
    return set(inspect.signature(function).parameters)


@pytest.mark.parametrize(("command", "options"), OPTIONS_BY_COMMAND.items())
def test_each_command_takes_every_option_that_applies_to_it(command, options):
    assert as_flags(options) - flags_of(command) == set()


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (fetometry.measure, OPTIONS_BY_COMMAND["measure"] - OF_MANY_FILES),
        (fetometry.measure_many, OPTIONS_BY_COMMAND["measure"]),
        (fetometry.assess, OF_ASSESSING),
        (fetometry.assess_all, OF_ASSESSING),
        (fetometry.cohort, OPTIONS_BY_COMMAND["cohort"]),
        (fetometry.audit, OPTIONS_BY_COMMAND["audit"]),
    ],
)
def test_python_takes_the_options_of_the_command(function, options):
    assert options - keywords_of(function) == set()


def test_the_command_and_python_can_state_the_same_of_a_patient():
    stated = keywords_of(Stated.of)
    assert stated <= keywords_of(fetometry.assess) & keywords_of(fetometry.assess_all)
    assert as_flags(stated - {"values"}) <= flags_of("exam")


def test_a_switch_is_not_taken_from_text():
    with pytest.raises(fetometry.UsageError, match="trust_sheet should be True or False"):
        fetometry.cohort("visits.csv", trust_sheet="no")


def test_a_bug_of_ours_is_reported_as_ours_with_its_place_and_without_its_data(monkeypatch, capsys):
    def fail(*_):
        raise KeyError("ROE^JANE")

    monkeypatch.setattr("fetometry.exams.assessing.choose", fail)
    monkeypatch.setattr(sys, "argv", ["fetometry", "exam", "--hc", "175"])
    with pytest.raises(SystemExit) as exit_:
        cli.run()
    message = capsys.readouterr().err
    assert exit_.value.code == 70
    assert "bug in fetometry" in message and "exams/assessing.py" in message
    assert "ROE" not in message
