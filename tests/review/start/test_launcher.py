"""The desktop launcher, and the life of the program that it starts."""

import json
import os
import plistlib
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from fetometry.review.start import launcher
from fetometry.review.start.instance import Instance
from tests.review.support import call
from tests.support import COMMAND, needs_program, run, running, wait_until

AWKWARD_FOLDER = "a b $HOME `c` 'd' \"e\" \\f é"


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "Desktop").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    return tmp_path


def recorder(path):
    """A program that writes down its arguments and its environment."""
    record = "json.dumps([sys.argv[1:], dict(os.environ)])"
    script = f"import json, os, sys\nopen({str(path) + '.json'!r}, 'w').write({record})"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{sys.executable}\n{script}\n")
    path.chmod(0o755)
    written = Path(f"{path}.json")
    return lambda: json.loads(wait_until(lambda: written.exists() and written.read_text(), 20))


def test_the_command_installs_and_removes_the_launcher(home):
    said = run("launcher").stdout
    entries = sorted(home.rglob("fetometry.desktop"))
    assert [entry.parent.name for entry in entries] == ["applications", "Desktop"]
    assert all(str(entry) in said for entry in entries)
    run("launcher", "--remove")
    assert [path for path in home.rglob("*") if path.is_file()] == []


@needs_program("gio")
def test_a_linux_desktop_starts_the_start_page_wherever_python_lies(home, monkeypatch):
    python = home / AWKWARD_FOLDER / "python"
    recorded = recorder(python)
    monkeypatch.setattr(sys, "executable", str(python))
    entry, _ = launcher.install(launcher.launcher_for("linux"))
    subprocess.run(["gio", "launch", entry], check=True)
    assert recorded()[0] == ["-P", "-m", "fetometry", "review", "--stop-when-unused"]


def test_the_mac_application_starts_the_start_page_wherever_python_lies(home, monkeypatch):
    python = home / AWKWARD_FOLDER / "python"
    recorded = recorder(python)
    monkeypatch.setattr(sys, "executable", str(python))
    own = launcher.launcher_for("darwin")
    (bundle,) = launcher.install(own)
    properties = plistlib.loads((bundle / "Contents/Info.plist").read_bytes())
    subprocess.run([bundle / "Contents/MacOS" / properties["CFBundleExecutable"]], check=True)
    assert recorded()[0][:4] == ["-P", "-m", "fetometry", "review"]
    with Image.open(bundle / "Contents/Resources" / properties["CFBundleIconFile"]) as icon:
        assert icon.format == "ICNS"
    assert launcher.uninstall(own) == [bundle] and not bundle.exists()


def test_the_windows_shortcut_has_no_console_and_no_path_becomes_code(home, monkeypatch):
    recorded = recorder(home / "bin/powershell")
    windowless = home / AWKWARD_FOLDER / "pythonw.exe"
    windowless.parent.mkdir()
    windowless.touch()
    monkeypatch.setenv("PATH", str(home / "bin"))
    monkeypatch.setattr(sys, "executable", str(windowless.with_name("python.exe")))
    places = launcher.install(launcher.launcher_for("win32"))
    arguments, environment = recorded()
    assert [place.parent.name for place in places] == ["Programs", "Desktop"]
    assert environment["LAUNCHER_PROGRAM"] == str(windowless)
    assert str(home) not in " ".join(arguments)


def test_a_second_start_joins_the_first_and_no_way_of_ending_leaves_a_copy(home, monkeypatch):
    (home / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(home / "temporary"))
    command = *COMMAND, "review", "--no-browser"
    with running(*command, stdout=subprocess.PIPE) as first:
        link = first.stdout.readline().split()[-1]
        assert run("review", "--no-browser").stdout.split()[-1] == link
        (left_by_a_crash,) = (home / "temporary").iterdir()
        (note,) = home.rglob("running/*.json")
        for private in (left_by_a_crash, note):
            assert stat.S_IMODE(private.stat().st_mode) & 0o077 == 0
    with running(*command, stdout=subprocess.PIPE) as second:
        assert call(second.stdout.readline().split()[-1], "api/state")[0] == 200
        assert not left_by_a_crash.exists()
        os.kill(second.pid, signal.SIGTERM)
        assert second.wait() == 0
    assert [*(home / "temporary").iterdir(), *home.rglob("running/*.json")] == []


def test_a_start_with_other_options_runs_apart_and_clears_up_nothing_in_use():
    usual, other = Instance(Path("running"), "usual"), Instance(Path("running"), "other chart")
    assert usual.take_or_join() is None
    with usual.running() as copies:
        assert other.take_or_join() is None
        with other.running():
            assert copies.exists()
    assert not copies.exists()


def test_an_option_that_is_for_one_export_is_refused_with_no_folder():
    assert "Name the scans" in run("review", "--mm-per-pixel", "0.1", status=2).stderr
