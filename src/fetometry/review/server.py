"""Serving the page on this machine alone."""

import secrets
import socket
import sys
from collections.abc import Callable

import uvicorn

from fetometry.model.errors import UsageError
from fetometry.review.application import application
from fetometry.review.guard import Guard
from fetometry.review.routes import Api


def serve(api: Api, port: int, on_ready: Callable[[str], None]) -> None:
    """Run until interrupted. `on_ready` is given the page's link."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(f"Cannot listen on port {port}. Choose another --port.") from error
    # Connections inherit this. Without it each small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    app = Guard(application(api, token), token, port)
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    sys.setswitchinterval(0.001)  # Requests share the interpreter with taking in results.
    on_ready(f"http://127.0.0.1:{port}/{token}/")
    uvicorn.Server(config).run([listener])
