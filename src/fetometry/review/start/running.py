"""Running the start page, from its first link until it is quit."""

import threading
import time
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from fetometry.review.endpoints import route
from fetometry.review.guard import UNKNOWN_LINK, Guard, new_token
from fetometry.review.server import PageServer
from fetometry.review.start.copies import Copies
from fetometry.review.start.desk import Desk
from fetometry.review.start.instance import StartLinks
from fetometry.review.start.recent import RecentExports
from fetometry.review.start.routes import DemoWriter, StartApi, start_application
from fetometry.services.options import Options

_TICKET_LIFE_S = 300
_UNUSED_S, _UNUSED_IF_LARGE_S = 3600, 86_400
_CHECK_EVERY_S = 60


def _ticket(guard: Guard, start_link: str) -> str:
    """A link that leads to the start page once, if it is used soon."""
    deadlines = [time.monotonic() + _TICKET_LIFE_S]

    async def redeem(_: Request) -> Response:
        if deadlines and time.monotonic() < deadlines.pop():
            return RedirectResponse(start_link)
        return PlainTextResponse(UNKNOWN_LINK, 403)

    return guard.admit(new_token(), Starlette(routes=[route("GET", "/", redeem)]))


class StartPage:
    def __init__(
        self, options: Options, port: int, recent_file: Path, copies: Path, write_demo: DemoWriter
    ) -> None:
        """`options.decisions` is where decisions are saved. Dropped files go into `copies`."""
        self._server, token = PageServer(port), new_token()
        guard, recent, drops = self._server.guard, RecentExports(recent_file), Copies(copies)
        self._desk = Desk(guard, token, options, recent, drops)
        api = StartApi(self._desk, recent, drops, write_demo, self._new_ticket, self.stop)
        self._link = guard.admit(token, start_application(api))

    def _new_ticket(self) -> str:
        return _ticket(self._server.guard, self._link)

    def links(self) -> StartLinks:
        return StartLinks(self._link, self._new_ticket())

    def stop(self) -> None:
        self._server.stop()

    def _longest_idle_s(self) -> float:
        has_large_export = any(entry.is_large for entry in self._desk.entries())
        return _UNUSED_IF_LARGE_S if has_large_export else _UNUSED_S

    def _stop_when_unused(self) -> None:
        """An open page asks for news now and then, so silence means that none is open.

        The time is counted in checks, so that a computer's sleep does not count.
        """
        guard, idle_s = self._server.guard, 0
        while idle_s < self._longest_idle_s():
            requests = guard.request_count
            time.sleep(_CHECK_EVERY_S)
            idle_s = idle_s + _CHECK_EVERY_S if guard.request_count == requests else 0
        self.stop()

    def run(self, stops_when_unused: bool) -> None:
        if stops_when_unused:
            threading.Thread(target=self._stop_when_unused, daemon=True).start()
        try:
            self._server.run()
        finally:
            self._desk.close_all()
