"""The start page's requests."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import Request

from fetometry.model.errors import UsageError
from fetometry.model.notices import Reader
from fetometry.review.endpoints import named_static_file, route, static_file
from fetometry.review.start import chooser
from fetometry.review.start.contents import dropped_inputs
from fetometry.review.start.copies import Copies
from fetometry.review.start.desk import Desk, DeskEntry
from fetometry.review.start.recent import RecentExport, RecentExports
from fetometry.serialising import Record, from_plain, to_plain

DemoWriter = Callable[[Path, Path], None]
"""Writes simulated scans into a folder, and their sheet of visits to a file."""
_DEMO_NAME = "Demo (simulated scans)"


class PathRequest(Struct):
    path: str = ""
    wanted: str = ""
    """For a listing: only the names that contain this."""


class OpenRequest(Struct):
    path: str
    sheet: str | None = None


class SheetRequest(Struct):
    """One of the two is given. With neither, the sheet is taken off."""

    path: str = ""
    export: str = ""
    """The token of a sheet that is open on its own."""


class DropRequest(Struct):
    files: int
    bytes: int


def _sheet_at(text: str) -> Path:
    path = chooser.typed_path(text)
    if not chooser.is_sheet(path):
        raise UsageError(f"{path.name} is not a sheet. Choose an Excel, OpenDocument or CSV file.")
    return path


def _described(entry: DeskEntry) -> Record:
    return entry.export.summary() | {
        "token": entry.token,
        "path": entry.remembered.path,
        "has_scans": entry.scans is not None,
        "is_copy": entry.inputs.copied_to is not None,
        "sheet_path": entry.remembered.sheet,
        "offered_sheets": [{"name": each.name, "path": str(each)} for each in entry.offered_sheets],
    }


def _described_recent(recent: RecentExport) -> Record:
    sheet = recent.sheet if recent.scans else None
    return {
        "name": Path(recent.path).name or recent.path,
        "path": recent.path,
        "sheet": sheet,
        "sheet_name": Path(sheet).name if sheet else "",
    }


@dataclass(frozen=True, slots=True)
class StartApi:
    desk: Desk
    recent: RecentExports
    copies: Copies
    write_demo: DemoWriter
    new_ticket: Callable[[], str]
    stop: Callable[[], None]

    def state(self, _: Request) -> Record:
        entries = self.desk.entries()
        are_open = {entry.remembered.path for entry in entries}
        closed = (each for each in self.recent.listed() if each.path not in are_open)
        return {
            "open": list(map(_described, entries)),
            "recent": list(map(_described_recent, closed)),
        }

    def _first_folder(self) -> Path:
        """The one that the last export lay in."""
        folders = (Path(each.path).parent for each in self.recent.listed()[:1])
        return next((folder for folder in folders if os.path.isdir(folder)), Path.home())

    def listing(self, _: Request, body: object) -> Record:
        asked = from_plain(body, PathRequest)
        path = chooser.typed_path(asked.path) if asked.path else self._first_folder()
        if not path.is_dir():
            return {"file": str(path)}
        found = chooser.listing(path, asked.wanted)
        return {"listing": to_plain(found), "places": to_plain(chooser.places())}

    def open(self, _: Request, body: object) -> Record:
        asked = from_plain(body, OpenRequest)
        path = chooser.typed_path(asked.path)
        if chooser.is_sheet(path):
            return _described(self.desk.open_sheet(path))
        entry = self.desk.open_scans(path)
        return self._with_sheet(entry, Path(asked.sheet) if asked.sheet else None)

    def _use_sheet(self, entry: DeskEntry, sheet: Path) -> DeskEntry:
        copied_to = entry.inputs.copied_to
        is_copy = copied_to is not None and sheet.is_relative_to(copied_to)
        try:
            study = self.desk.read_sheet(sheet)
        except UsageError as error:
            problem = entry.export.shown_text(error.text(Reader.PAGE))
            raise UsageError(f"{sheet.name} is not used. {problem}") from error
        return self.desk.use_sheet(entry.token, study, sheet.name, None if is_copy else str(sheet))

    def _with_sheet(self, entry: DeskEntry, sheet: Path | None) -> Record:
        """A sheet that cannot be read does not keep the scans shut. The page says why."""
        if sheet is None:
            return _described(entry)
        try:
            return _described(self._use_sheet(entry, sheet))
        except UsageError as error:
            return _described(entry) | {"sheet_problem": str(error)}

    def sheet(self, request: Request, body: object) -> Record:
        asked, entry = from_plain(body, SheetRequest), self.desk.entry(request.path_params["token"])
        if entry.scans and not (asked.path or asked.export):
            return _described(self.desk.use_sheet(entry.token, None, "", None))
        if not asked.export:
            is_offered = Path(asked.path) in entry.offered_sheets
            sheet = Path(asked.path) if is_offered else _sheet_at(asked.path)
            return _described(self._use_sheet(entry, sheet))
        alone = self.desk.entry(asked.export)
        study, path = alone.inputs.study, alone.remembered.sheet
        if alone.scans or study is None or entry.scans is None:
            raise UsageError("Only a sheet that is open on its own can be added to scans.")
        entry = self.desk.use_sheet(entry.token, study, alone.inputs.sheet_name, path)
        self.desk.close(alone.token)
        return _described(entry)

    def read_again(self, request: Request, _: object) -> Record:
        return _described(self.desk.read_again(request.path_params["token"]))

    def close(self, request: Request, _: object) -> Record:
        self.desk.close(request.path_params["token"])
        return {}

    def forget(self, _: Request, body: object) -> Record:
        self.recent.forget(from_plain(body, PathRequest).path)
        return {}

    def demo(self, _: Request, __: object) -> Record:
        """What is decided in it goes with it, and never among the user's own decisions."""
        for entry in self.desk.entries():
            if entry.inputs.copied_to and entry.inputs.name == _DEMO_NAME:
                return _described(entry)
        with self.copies.kept_on_success(self.copies.new_folder()) as folder:
            scans, sheet = folder / _DEMO_NAME, folder / "visits.csv"
            self.write_demo(scans, sheet)
            entry = self.desk.open_scans(scans, folder, folder / "decisions.sqlite")
        return self._with_sheet(entry, sheet)

    def begin_drop(self, _: Request, body: object) -> Record:
        asked = from_plain(body, DropRequest)
        return {"drop": self.copies.begin(asked.files, asked.bytes)}

    async def add_to_drop(self, request: Request) -> Record:
        """A form with several of `file`, and with `paths`, which lists theirs as JSON."""
        async with request.form() as form:
            paths = from_plain(json.loads(str(form.get("paths"))), list[str])
            files = [file.file for file in form.getlist("file") if isinstance(file, UploadFile)]

            def add_all() -> None:
                for path, content in zip(paths, files, strict=True):
                    self.copies.add(request.path_params["drop"], path, content)

            await run_in_threadpool(add_all)
        return {}

    def open_drop(self, request: Request, _: object) -> Record:
        with self.copies.kept_on_success(self.copies.finish(request.path_params["drop"])) as folder:
            scans, sheet = dropped_inputs(folder)
            if scans:
                return self._with_sheet(self.desk.open_scans(scans, folder), sheet)
            assert sheet
            entry = self.desk.open_sheet(sheet, is_copy=True)
        self.copies.remove(folder)  # A sheet is read whole.
        return _described(entry)

    def give_up_drop(self, request: Request, _: object) -> Record:
        self.copies.give_up(request.path_params["drop"])
        return {}

    def quit(self, _: Request, __: object) -> Record:
        self.stop()
        return {}


def start_application(api: StartApi) -> Starlette:
    export, drop = "/api/exports/{token}", "/api/drops/{drop}"
    return Starlette(
        routes=[
            route("GET", "/api/state", api.state),
            route("POST", "/api/listing", api.listing),
            route("POST", "/api/open", api.open),
            route("POST", "/api/demo", api.demo),
            route("POST", export + "/sheet", api.sheet),
            route("POST", export + "/again", api.read_again),
            route("POST", export + "/close", api.close),
            route("POST", "/api/forget", api.forget),
            route("POST", "/api/drops", api.begin_drop),
            route("PUT", drop, api.add_to_drop),
            route("POST", drop + "/open", api.open_drop),
            route("POST", drop + "/give-up", api.give_up_drop),
            route("POST", "/api/ticket", lambda *_: {"link": api.new_ticket()}),
            route("POST", "/api/quit", api.quit),
            route("GET", "/", lambda _: static_file("start/start.html")),
            route("GET", "/{name:path}", named_static_file),
        ]
    )
