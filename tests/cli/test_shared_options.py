import sys

import pytest
import typer

from fetometry import cli

MEASURING = {"--model", "--mm-per-pixel", "--scales", "--ruler-mm", "--ignore-ruler"}
RUNNING = {"--ignore-header-scale", "--decisions", "--workers", "--scheduler", "--timeout"}
ASSESSING = {"--chart", "--crl-formula", "--bpd-convention"}


@pytest.mark.parametrize("name", ["measure", "exam", "cohort", "audit", "review"])
def test_the_commands_take_the_same_options(name):
    options = {each.opts[0] for each in typer.main.get_command(cli.app).commands[name].params}
    assert options >= MEASURING | RUNNING
    assert name == "measure" or options >= ASSESSING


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
