"""Keeping everyone else out: other users of this machine, and other sites in this browser."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MAX_BODY_BYTES = 65_536
_TOKEN_BYTES = 24
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
UNKNOWN_LINK = "This link does not work, or no longer does. Start fetometry again for a new one."


def new_token() -> str:
    return secrets.token_urlsafe(_TOKEN_BYTES)


class Guard:
    """A token starts every path, and leads to one application.

    A cookie would be sent to every port on the host.
    """

    def __init__(self, port: int) -> None:
        self.request_count = 0
        self._port = port
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self._apps: dict[str, ASGIApp] = {}

    def admit(self, token: str, app: ASGIApp) -> str:
        """Serve `app` in place of any other under that token. Gives its link."""
        self._apps[token] = Router([Mount(f"/{token}", app)])
        return f"http://127.0.0.1:{self._port}/{token}/"

    def _app_under(self, path: bytes) -> ASGIApp | None:
        first_segment, _, _ = path.lstrip(b"/").partition(b"/")
        for token, app in list(self._apps.items()):
            if secrets.compare_digest(first_segment, token.encode()):
                return app
        return None

    def _app_for(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("This request comes from another site.", 403)
        app = self._app_under(scope["raw_path"])
        if app is None:
            return PlainTextResponse(UNKNOWN_LINK, 403)
        # Only dropped files are put, and they go to the disk as they come.
        is_held_in_memory = scope["method"] != "PUT"
        is_large = int(headers.get("content-length", 0)) > _MAX_BODY_BYTES
        if "transfer-encoding" in headers or (is_large and is_held_in_memory):
            return PlainTextResponse("The request is too large.", 413)
        self.request_count += 1
        return app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app_for(scope)(scope, receive, send_guarded)
