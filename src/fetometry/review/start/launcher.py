"""A desktop launcher for this user, which opens the start page with no terminal."""

import os
import platform
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from PIL import Image, ImageDraw
from platformdirs import user_data_path, user_desktop_path

from fetometry.model.errors import UsageError

_NAME = "fetometry"
_DESCRIPTION = "Measure and review fetal ultrasound scans"
# -P keeps the current folder, which may be someone's export, off the import path.
_ARGUMENTS = ("-P", "-m", "fetometry", "review", "--stop-when-unused")
_EXECUTABLE = 0o755
_ICON_PX, _DRAWN_PX = 256, 1024
_BACKGROUND, _SKULL, _CALIPER = "#14171b", "#dde2e7", "#ffd60a"
_MAKE_SHORTCUT = """
$ErrorActionPreference = 'Stop'
$shortcut = (New-Object -ComObject WScript.Shell).CreateShortcut($env:LAUNCHER_PATH)
$shortcut.TargetPath = $env:LAUNCHER_PROGRAM
$shortcut.Arguments = $env:LAUNCHER_ARGUMENTS
$shortcut.IconLocation = $env:LAUNCHER_ICON
$shortcut.Description = $env:LAUNCHER_DESCRIPTION
$shortcut.WorkingDirectory = $env:USERPROFILE
$shortcut.Save()
"""
"""Its values come through the environment, so that no path is ever read as code."""


def _save_icon(path: Path) -> None:
    """A head between two calipers, in the format of the file's name."""
    icon = Image.new("RGBA", (_DRAWN_PX, _DRAWN_PX))
    draw = ImageDraw.Draw(icon)
    draw.rounded_rectangle((60, 60, 964, 964), radius=200, fill=_BACKGROUND)
    draw.ellipse((170, 250, 854, 774), outline=_SKULL, width=56)
    for y in (260, 764):
        draw.line((412, y, 612, y), fill=_CALIPER, width=48)
        draw.line((512, y - 100, 512, y + 100), fill=_CALIPER, width=48)
    path.parent.mkdir(parents=True, exist_ok=True)
    icon.resize((_ICON_PX, _ICON_PX), Image.Resampling.LANCZOS).save(path)


def _write_executable(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(_EXECUTABLE)


def _on_desktop(name: str) -> list[Path]:
    desktop = user_desktop_path()
    return [desktop / name] if desktop.is_dir() and desktop != Path.home() else []


def desktop_entry_command(command: Sequence[str]) -> str:
    """Quoted as the Desktop Entry Specification asks: as arguments, and then as a string."""
    quoted = ('"' + re.sub(r'(["`$\\])', r"\\\1", argument) + '"' for argument in command)
    return _desktop_entry_string(" ".join(quoted)).replace("%", "%%")


def _desktop_entry_string(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n")


class Launcher(Protocol):
    icon: Path
    places: list[Path]
    """Where the user finds it."""

    def write(self, place: Path) -> None: ...


class LinuxLauncher:
    def __init__(self) -> None:
        self.icon = user_data_path(_NAME) / "icon.png"
        name = f"{_NAME}.desktop"
        self.places = [user_data_path() / "applications" / name, *_on_desktop(name)]

    def write(self, place: Path) -> None:
        lines = (
            "[Desktop Entry]",
            "Type=Application",
            f"Name={_NAME}",
            f"Comment={_DESCRIPTION}",
            f"Exec={desktop_entry_command([sys.executable, *_ARGUMENTS])}",
            f"Icon={_desktop_entry_string(str(self.icon))}",
            "Terminal=false",
            "Categories=Science;MedicalSoftware;",
        )
        _write_executable(place, "\n".join(lines) + "\n")


class MacLauncher:
    def __init__(self) -> None:
        bundle = Path.home() / "Applications" / f"{_NAME}.app"
        self.icon = bundle / "Contents/Resources/icon.icns"
        self.places = [bundle]

    def write(self, place: Path) -> None:
        # The script ends at once. While it ran, macOS would not start it for a second click.
        command = shlex.join([sys.executable, *_ARGUMENTS])
        script = f"#!/bin/sh\nnohup {command} > /dev/null 2>&1 &\n"
        _write_executable(place / "Contents/MacOS" / _NAME, script)
        properties = {
            "CFBundleName": _NAME,
            "CFBundleIdentifier": f"org.{_NAME}.launcher",
            "CFBundleExecutable": _NAME,
            "CFBundleIconFile": self.icon.name,
            "CFBundlePackageType": "APPL",
            "LSArchitecturePriority": [platform.machine()],  # Or a script may ask for Rosetta.
            "LSUIElement": True,
        }
        (place / "Contents/Info.plist").write_bytes(plistlib.dumps(properties))


class WindowsLauncher:
    def __init__(self) -> None:
        self.icon = user_data_path(_NAME, appauthor=False) / "icon.ico"
        name = f"{_NAME}.lnk"
        start_menu = user_data_path(roaming=True) / "Microsoft/Windows/Start Menu/Programs"
        self.places = [start_menu / name, *_on_desktop(name)]

    def write(self, place: Path) -> None:
        without_console = Path(sys.executable).with_name("pythonw.exe")
        program = without_console if without_console.exists() else sys.executable
        values = {
            "LAUNCHER_PATH": str(place),
            "LAUNCHER_PROGRAM": str(program),
            "LAUNCHER_ARGUMENTS": " ".join(_ARGUMENTS),
            "LAUNCHER_ICON": str(self.icon),
            "LAUNCHER_DESCRIPTION": _DESCRIPTION,
        }
        place.parent.mkdir(parents=True, exist_ok=True)
        script = "; ".join(_MAKE_SHORTCUT.strip().splitlines())
        command = "powershell", "-NoProfile", "-NonInteractive", "-Command", script
        done = subprocess.run(command, env=os.environ | values, capture_output=True, check=False)
        if done.returncode:
            raise UsageError(
                f"Windows did not allow a shortcut at {place}. Make one by hand, to "
                f'"{program}" {values["LAUNCHER_ARGUMENTS"]}'
            )


def launcher_for(system: str) -> Launcher:
    """`system` is as in `sys.platform`."""
    if system == "win32":
        return WindowsLauncher()
    return MacLauncher() if system == "darwin" else LinuxLauncher()


def install(launcher: Launcher) -> list[Path]:
    """In place of any earlier one. Gives where it is."""
    _save_icon(launcher.icon)
    for place in launcher.places:
        launcher.write(place)
    return launcher.places


def uninstall(launcher: Launcher) -> list[Path]:
    """Gives where it was."""
    launcher.icon.unlink(missing_ok=True)
    found = [place for place in launcher.places if place.exists()]
    for place in found:
        if place.is_dir():
            shutil.rmtree(place)
        else:
            place.unlink()
    return found
