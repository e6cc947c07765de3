"""A review in this process, which is quicker than the command and can be held up or restarted."""

import socket
import threading
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import uvicorn

from fetometry import measure
from fetometry.model.errors import uncertain_view
from fetometry.review.application import application
from fetometry.review.export import ExportInputs, OpenExport
from fetometry.review.guard import Guard
from fetometry.services.measure import results_of
from fetometry.services.options import Options
from fetometry.services.studies import study_of
from fetometry.sources.typed import Stated
from tests.review.support import call
from tests.support import wait_until

DECISIONS = Path("decisions.sqlite")


@cache
def _guard():
    """One server for all the tests of a process."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    guard = Guard(listener.getsockname()[1])
    server = uvicorn.Server(uvicorn.Config(guard, lifespan="off", ws="none", log_config=None))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    return guard


def as_candidate(plane):
    """Makes each view of a plane a candidate, whatever the model thinks."""
    return lambda result: (
        result.as_candidate(uncertain_view(plane)) if result.plane == plane else result
    )


class Served:
    """Each file is measured once, however often the review is started."""

    def __init__(self, path, altered=lambda result: result, visits=None, lmp=None, **choices):
        self.options = Options.of(**choices)
        self.batch = self.options.batch([path])
        self.stated = Stated.of(lmp=lmp)
        with_decisions = Options.of(decisions=DECISIONS, **choices)
        self.study = visits and study_of(path, visits, with_decisions)
        self.files = [
            list(map(altered, results_of(source, self.options)))
            for source in self.batch.walk.sources()
        ]
        self._may_go_on = threading.Event()

    def _files(self, held_after, may_go_on):
        yield from self.files[:held_after]
        may_go_on.wait()
        yield from self.files[held_after:]

    def start(self, held_after=None):
        """Anew, under the same link. The measuring can be held up after some files."""
        self._may_go_on = threading.Event()
        files = self._files(held_after or 0, self._may_go_on)
        inputs = ExportInputs(
            name="scans",
            run=SimpleNamespace(batch=self.batch, files=lambda _: files),
            decisions=DECISIONS.absolute(),
            study=self.study,
            stated=self.stated,
        )
        self.export = OpenExport(inputs, self.options)
        self.link = _guard().admit("token", application(self.export))
        if held_after is None:
            self.finish()
        else:
            wait_until(lambda: len(self.export.worklist.items) == held_after)
            self.export.api.exam_keys()  # This lists them.
        return self

    def finish(self):
        self._may_go_on.set()
        wait_until(lambda: not self.export.is_measuring())

    def rows(self, query=""):
        return call(self.link, f"api/exams?{query}")[1]["exams"]


def served(path, **choices):
    """Gives the page's link, once all is measured."""
    return Served(path, **choices).start().link


def reviewed_records(path):
    """Of a file, or of a folder's files, as the commands give them with the decisions."""
    paths = sorted(Path(path).iterdir()) if Path(path).is_dir() else [path]
    return [result.to_dict() for each in paths for result in measure(each, decisions=DECISIONS)]
