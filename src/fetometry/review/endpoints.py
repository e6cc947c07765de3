"""Plain functions as routes, and what each kind of failure looks like to a page."""

import json
from collections.abc import Awaitable, Callable
from inspect import iscoroutinefunction
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from fetometry.decisions.store import StaleRevision
from fetometry.model.bugs import describe_bug
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.notices import Reader
from fetometry.reports.sheets import printable
from fetometry.review.edits import NothingFound
from fetometry.serialising import Record

_STATIC_FOLDER = Path(__file__).with_name("static")
# Some Windows machines have .js registered as plain text, which a browser will not run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_STATIC = {
    path.relative_to(_STATIC_FOLDER).as_posix(): path
    for path in _STATIC_FOLDER.rglob("*")
    if path.suffix in _MEDIA_TYPES
}
_STALE = (
    "This exam was changed in another tab, so that was not done. It is now shown as it is saved."
)

Reply = Response | Record
Handler = Callable[..., Reply | Awaitable[Reply]]
"""Takes the request and, for a POST, its body. A plain function runs in a thread."""


def static_file(name: str) -> Response:
    if name not in _STATIC:
        raise HTTPException(404)
    return FileResponse(_STATIC[name], media_type=_MEDIA_TYPES[_STATIC[name].suffix])


def named_static_file(request: Request) -> Response:
    return static_file(request.path_params["name"])


async def _reply_of(handler: Handler, request: Request) -> Any:
    body = [json.loads(await request.body())] if request.method == "POST" else []
    if iscoroutinefunction(handler):
        return await handler(request, *body)
    return await run_in_threadpool(handler, request, *body)


def route(method: str, path: str, handler: Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            reply = await _reply_of(handler, request)
        except StaleRevision:
            return PlainTextResponse(_STALE, 409)
        except UsageError as error:
            status = 422 if isinstance(error, NothingFound) else 400
            return PlainTextResponse(printable(error.text(Reader.PAGE)), status)
        except (ValueError, RecursionError, NoMeasurement) as error:
            return PlainTextResponse(printable(str(error)), 400)
        except HTTPException:
            raise
        except ClientDisconnect:
            return Response(status_code=400)  # Nobody is left to tell.
        except OSError as error:
            return PlainTextResponse(printable(f"{error.strerror or error}."), 500)
        except Exception as error:
            return PlainTextResponse(describe_bug(error), 500)
        if isinstance(reply, Response):
            return reply
        # As ASCII, since a file's name need not be valid Unicode.
        return Response(json.dumps(reply, allow_nan=False), media_type="application/json")

    return Route(path, endpoint, methods=[method])
