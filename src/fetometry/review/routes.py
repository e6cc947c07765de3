"""The page's requests. Scans are named by their number in the worklist, never by path."""

import io
import json
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PIL import Image
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from fetometry.decisions.decision import Decision
from fetometry.decisions.store import StaleRevision
from fetometry.errors import NoMeasurement, UsageError
from fetometry.exams.exam import Exam
from fetometry.exams.gathering import assess_groups, check_stated_fits
from fetometry.exams.stated import Stated
from fetometry.labels.export import export_labels
from fetometry.measuring.frames import measure_screen
from fetometry.measuring.screens import Screen
from fetometry.measuring.sources import engine_for
from fetometry.reports.exam_formats import FORMATS, Wishes
from fetometry.reports.result_tables import CSV_COLUMNS, csv_row, printable
from fetometry.reports.sheets import csv_header
from fetometry.results import Result
from fetometry.review import messages
from fetometry.review.worklist import Item, Worklist
from fetometry.serialising import Record
from fetometry.settings import Settings

_MAX_EXAM_SCANS = 500
_ROWS_PER_POLL = 2000
_DATES = ("scan_date", "lmp", "edd", "age")

Handler = Callable[[Request, Any], Response | Record]


def _download(content: bytes, name: str, media_type: str) -> Response:
    return Response(
        content,
        media_type=media_type,
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


class Api:
    def __init__(self, worklist: Worklist, stated: Stated) -> None:
        self._worklist, self._stated = worklist, stated

    def _item(self, request: Request) -> Item:
        if (number := int(request.path_params["number"])) >= len(self._worklist.items):
            raise HTTPException(404)
        return self._worklist.items[number]

    def _check_is_done(self) -> None:
        if not self._worklist.is_done:
            raise UsageError("Some scans are not measured yet, so this would be incomplete.")

    def _exam(self, request: Request, item: Item, results: list[Result]) -> Exam:
        """Dates typed on the page hold for this exam; those on the command line, for all."""
        group, query = self._worklist.group(item, results), request.query_params
        if len(group.results) > _MAX_EXAM_SCANS:
            raise UsageError(
                f"Over {_MAX_EXAM_SCANS} scans in one folder or study are not one exam."
            )
        scan_date, lmp, edd, age = map(query.get, _DATES)
        chart = query.get("chart") or self._stated.chart
        typed = Stated.of(scan_date=scan_date, lmp=lmp, edd=edd, age=age, chart=chart)
        if not typed.has_dating:
            check_stated_fits(self._stated, self._worklist.grouper.keys())
            typed = replace(self._stated, scan_date=typed.scan_date, chart=typed.chart)
        typed = replace(typed, scan_date=typed.scan_date or self._stated.scan_date)
        return assess_groups([group], typed)[0]

    def _state(
        self, request: Request, item: Item, results: list[Result], decisions: list[Decision]
    ) -> Record:
        try:
            exam = (
                messages.exam_summary(self._exam(request, item, results)) if item.content else None
            )
        except UsageError as error:
            exam = {"headlines": [], "lines": [], "conflicts": [], "warnings": [str(error)]}
        findings = [messages.finding(result, decisions) for result in results]
        return {
            "number": item.number,
            "revision": item.revision,
            "findings": findings,
            "exam": exam,
        }

    def changes(self, request: Request, _: None) -> Record:
        worklist, since = self._worklist, request.path_params["since"]
        is_done, numbers = worklist.is_done, worklist.changes[since : since + _ROWS_PER_POLL]
        files = [messages.rows(worklist.items[number]) for number in dict.fromkeys(numbers)]
        is_done = is_done and len(numbers) < _ROWS_PER_POLL
        return {
            "next": since + len(numbers),
            "files": files,
            "total": worklist.total,
            "is_done": is_done,
            "failure": worklist.failure,
        }

    def load(self, request: Request, _: None) -> Record:
        item, screen = self._item(request), None
        if item.content:
            screen = messages.screen(self._worklist.scan(item))
            self._worklist.refresh(item)
        return self._state(request, item, item.results, item.decisions) | {"screen": screen}

    def preview(self, request: Request, body: Record) -> Record:
        item = self._item(request)
        scan = self._worklist.scan(item)
        decisions = messages.decisions_from(body.get("decisions"), scan)
        results = self._worklist.decided(item, decisions)
        return self._state(request, item, results, decisions)

    def save(self, request: Request, body: Record) -> Record:
        item = self._item(request)
        decisions = messages.decisions_from(body.get("decisions"), self._worklist.scan(item))
        if not isinstance(revision := body.get("revision"), int):
            raise UsageError("A save must name the revision that it follows.")
        self._worklist.save(item, revision, decisions)
        return self._state(request, item, item.results, item.decisions)

    def frame(self, request: Request, _: None) -> Response:
        frame, encoded = (
            self._worklist.scan(self._item(request)).frame(request.path_params["frame"]),
            io.BytesIO(),
        )
        Image.fromarray(frame).save(encoded, "PNG", compress_level=0)
        return Response(encoded.getvalue(), media_type="image/png")

    def suggest(self, request: Request, _: None) -> Record:
        """What the model draws on a frame once it is told the plane."""
        scan, index = self._worklist.scan(self._item(request)), request.path_params["frame"]
        plane = Settings.of(plane=request.path_params["plane"]).plane
        settings = self._worklist.settings
        screen = Screen.of(scan, index, scan.picture(index), settings)
        results = measure_screen(screen, engine_for(settings), replace(settings, plane=plane))
        return {"findings": [messages.finding(result, []) for result in results]}

    def report(self, request: Request, _: None) -> Response:
        item, form = self._item(request), FORMATS.get(request.path_params["kind"])
        if form is None or not item.content:
            raise HTTPException(404)
        self._check_is_done()
        return _download(
            form.render([self._exam(request, item, item.results)], Wishes()),
            f"exam{form.suffixes[0]}",
            form.media_type,
        )

    def table(self, request: Request, _: None) -> Response:
        self._check_is_done()
        lines = (csv_row(result) for item in self._worklist.items for result in item.results)
        text = csv_header(CSV_COLUMNS) + "".join(lines)
        return _download(text.encode(errors="backslashreplace"), "scans.csv", "text/csv")

    def labels(self, request: Request, _: None) -> Response:
        self._check_is_done()
        worklist = self._worklist
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "labels")
            export_labels(
                (item.source for item in worklist.items if item.decisions),
                worklist.store,
                worklist.scales,
                worklist.settings,
                folder,
            )
            archive = shutil.make_archive(str(folder), "zip", scratch, folder.name)
            return _download(Path(archive).read_bytes(), "labels.zip", "application/zip")


def _endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            body = json.loads(await request.body() or "{}")
        except (ValueError, RecursionError):
            body = None
        try:
            if not isinstance(body, dict):
                raise UsageError("The request should be a JSON object.")
            answer = await run_in_threadpool(handler, request, body)
        except StaleRevision:
            return PlainTextResponse(
                "This scan was changed in another tab. Your edit was not saved.", 409
            )
        except (UsageError, NoMeasurement) as error:
            return PlainTextResponse(printable(str(error)), 400)
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    return endpoint


def application(worklist: Worklist, stated: Stated, token: str) -> Starlette:
    api, scan = Api(worklist, stated), "/api/scans/{number:int}"
    handlers: list[tuple[str, str, Handler]] = [
        ("GET", "/api/changes/{since:int}", api.changes),
        ("GET", scan, api.load),
        ("PUT", scan, api.save),
        ("POST", scan + "/preview", api.preview),
        ("GET", scan + "/frames/{frame:int}", api.frame),
        ("GET", scan + "/frames/{frame:int}/{plane}", api.suggest),
        ("GET", scan + "/exam/{kind}", api.report),
        ("GET", "/api/anatomy", lambda *_: messages.anatomy()),
        ("GET", "/api/table", api.table),
        ("GET", "/api/labels", api.labels),
    ]
    routes = [
        Route(path, _endpoint(handler), methods=[method]) for method, path, handler in handlers
    ]
    page = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Starlette(routes=[Mount(f"/{token}", routes=[*routes, page])])
