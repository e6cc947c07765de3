"""The page's addresses, and what each kind of failure looks like to it."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from fetometry.decisions.store import StaleRevision
from fetometry.model.bugs import describe_bug
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.notices import Reader
from fetometry.reports.sheets import printable
from fetometry.review.edits import NothingFound
from fetometry.review.routes import Api
from fetometry.serialising import Record

_STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
# Some Windows machines have .js registered as plain text, which a browser will not run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_STALE = (
    "This exam was changed in another tab, so that was not done. It is now shown as it is saved."
)

Handler = Callable[..., Response | Record]


def _static(request: Request) -> Response:
    if (path := _STATIC.get(request.path_params.get("name", "index.html"))) is None:
        raise HTTPException(404)
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])


def _endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            body = [json.loads(await request.body())] if request.method == "POST" else []
            answer = await run_in_threadpool(handler, request, *body)
        except StaleRevision:
            return PlainTextResponse(_STALE, 409)
        except UsageError as error:
            status = 422 if isinstance(error, NothingFound) else 400
            return PlainTextResponse(printable(error.text(Reader.PAGE)), status)
        except (ValueError, RecursionError, NoMeasurement) as error:
            return PlainTextResponse(printable(str(error)), 400)
        except (HTTPException, ClientDisconnect):
            raise
        except OSError as error:
            return PlainTextResponse(printable(f"{error.strerror or error}."), 500)
        except Exception as error:
            return PlainTextResponse(describe_bug(error), 500)
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    return endpoint


def application(api: Api, token: str) -> Starlette:
    exam, file = "/api/exams/{exam}", "/api/files/{file:int}"
    handlers: list[tuple[str, str, Handler]] = [
        ("GET", "/api/vocabulary", api.vocabulary),
        ("GET", "/api/exams", api.exams),
        ("GET", exam, api.exam),
        ("GET", exam + "/neighbour", api.neighbour),
        ("GET", exam + "/report/{kind}", api.report),
        ("POST", exam + "/edit", api.edit),
        ("POST", exam + "/preview", api.preview),
        ("POST", exam + "/undo", api.undo),
        ("POST", exam + "/dates", api.dates),
        ("GET", file + "/frames/{frame:int}", api.frame),
        ("GET", file + "/thumbnails/{finding:int}", api.thumbnail),
        ("GET", "/api/table", api.table),
        ("GET", "/api/labels", api.labels),
        ("GET", "/", _static),
        ("GET", "/{name}", _static),
    ]
    routes = [
        Route(path, _endpoint(handler), methods=[method]) for method, path, handler in handlers
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)])
