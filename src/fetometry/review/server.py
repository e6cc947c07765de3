"""Serving pages on this machine alone."""

import signal
import socket
import sys

import uvicorn

from fetometry.model.errors import UsageError
from fetometry.review.guard import Guard

_STOPPING_SIGNALS = {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}
"""Those of logging out and of a closed terminal. Windows has no SIGHUP."""


class PageServer:
    """It listens from the start, so a link can be given out before it runs."""

    def __init__(self, port: int) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise UsageError(f"Cannot listen on port {port}. Choose another --port.") from error
        # Connections inherit this. Without it each small reply waits 40 ms for an acknowledgement.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.guard = Guard(self._listener.getsockname()[1])
        config = uvicorn.Config(
            self.guard,
            lifespan="off",
            ws="none",
            log_config=None,  # Its own needs a standard output, which a launcher may not give.
            log_level="error",
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Until it is stopped. Those signals stop it too, so that the caller can clear up."""
        for number in _STOPPING_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, lambda *_: self.stop())
        sys.setswitchinterval(0.001)  # Requests share the interpreter with taking in results.
        self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True
