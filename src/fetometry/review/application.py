"""The addresses of one open export."""

import asyncio
from collections.abc import Callable

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from fetometry.model.vocabulary import ChartName
from fetometry.review.cohort_pages import CohortPages
from fetometry.review.downloads import Downloads
from fetometry.review.endpoints import Handler, named_static_file, route, static_file
from fetometry.review.export import OpenExport
from fetometry.serialising import Record

_CHECK_EVERY_S = 0.1
_RELOAD_EVERY_S = "2"


def _download(export: OpenExport, handler: Callable[[Request], Response]) -> Handler:
    """It waits for the last scan, which may be of any exam, and holds no thread meanwhile."""

    async def when_measured(request: Request) -> Response:
        while export.is_measuring():
            if await request.is_disconnected():
                raise ClientDisconnect
            await asyncio.sleep(_CHECK_EVERY_S)
        return await run_in_threadpool(handler, request)

    return when_measured


def _page(export: OpenExport, handler: Callable[[Request], Response]) -> Handler:
    """Until the last scan is measured, its tab shows the progress and reloads itself."""

    def progress_or_page(request: Request) -> Response:
        if not export.is_measuring():
            return handler(request)
        measured, total = len(export.worklist.items), export.worklist.total
        text = f"This page opens when all files are measured. {measured:,} of {total:,} are."
        return PlainTextResponse(text, 503, {"Refresh": _RELOAD_EVERY_S})

    return progress_or_page


def application(export: OpenExport, start_path: str | None = None) -> Starlette:
    """`start_path` is that of the start page, if the export was opened there."""

    def to_start(_: Request) -> Response:
        if start_path is None:
            raise HTTPException(404)
        return RedirectResponse(start_path)

    def about(_: Request) -> Record:
        charts = list(dict.fromkeys([export.options.chart.name, *ChartName]))
        return export.summary() | {"has_start_page": start_path is not None, "charts": charts}

    api, downloads, cohort = export.api, Downloads(export), CohortPages(export)
    exam, file = "/api/exams/{exam}", "/api/files/{file:int}"
    handlers: list[tuple[str, str, Handler]] = [
        ("GET", "/api/vocabulary", api.vocabulary),
        ("GET", "/api/exams", api.exams),
        ("GET", exam, api.exam),
        ("GET", exam + "/neighbour", api.neighbour),
        ("POST", exam + "/edit", api.edit),
        ("POST", exam + "/preview", api.preview),
        ("POST", exam + "/undo", api.undo),
        ("GET", file + "/frames/{frame:int}", api.frame),
        ("GET", file + "/thumbnails/{finding:int}", api.thumbnail),
        ("GET", "/api/export", about),
        ("GET", exam + "/report/{kind}", _download(export, downloads.report)),
        ("GET", "/api/exam-table.{suffix}", _download(export, downloads.exam_table)),
        ("GET", "/api/exam-reports", _download(export, downloads.exam_reports)),
        ("GET", "/api/table", _download(export, downloads.scan_table)),
        ("GET", "/api/labels", _download(export, downloads.labels)),
        ("GET", "/api/cohort-table.{suffix}", _download(export, cohort.table)),
        ("GET", "/api/audit-table.{suffix}", _download(export, cohort.audit_table)),
        ("GET", "/api/audit-report", _download(export, cohort.audit_report)),
        ("GET", "/cohort/{chart}/index.html", _page(export, cohort.index)),
        ("GET", "/cohort/{chart}/{name}.html", _page(export, cohort.pregnancy)),
        ("GET", "/cohort/{chart}/{name}.pdf", _download(export, cohort.pregnancy_pdf)),
        ("GET", "/audit", _page(export, cohort.audit)),
        ("GET", "/to-start", to_start),
        ("GET", "/results", lambda _: static_file("start/results.html")),
        ("GET", "/", lambda _: static_file("index.html")),
        ("GET", "/{name:path}", named_static_file),
    ]
    return Starlette(routes=[route(*each) for each in handlers])


def closed_application(start_path: str, message: str) -> Starlette:
    """What a tab that is still open gets. Reloading it leads to the start page, which says why."""

    def refuse(*_: object) -> Response:
        return PlainTextResponse(message, 410)

    return Starlette(
        routes=[
            route("GET", "/api/{rest:path}", refuse),
            route("POST", "/api/{rest:path}", refuse),
            route("GET", "/{rest:path}", lambda _: RedirectResponse(f"{start_path}#closed")),
        ]
    )
