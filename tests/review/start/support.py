"""A start page that runs in the test's own process, where measuring can be held up."""

import csv
import http.client
import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from pydicom.uid import generate_uid

from fetometry.demo.simulated_exam import write_view
from fetometry.demo.simulated_export import write_simulated_export
from fetometry.measuring.sources import Measurer
from fetometry.model.anatomy import Plane
from fetometry.review.start.running import StartPage
from fetometry.services.options import Options
from tests.review.support import call
from tests.support import wait_until

SCAN_DATE = date(2026, 3, 2)
SHEET = "patient_id,scan_date,lmp,operator,FL\nid-Anna,2026-03-02,2025-09-15,Kim,44\n"


class HeldPool:
    """In place of worker processes, each of which takes a second to start."""

    chunk, ahead, model_id = 1, 1, "net"

    def __init__(self, job, session):
        self.job, self._session, self._threads = job, session, ThreadPoolExecutor(1)

    def _measure(self, tasks):
        self._session.may_measure.wait()
        self._session.measured += [task.path for task in tasks]
        measurer = Measurer(self.job.settings)
        return [measurer.results(task.path, task.scale, task.source) for task in tasks]

    def submit(self, tasks):
        return self._threads.submit(self._measure, tasks)

    def close(self):
        self._threads.shutdown(wait=False, cancel_futures=True)


class Session:
    def __init__(self, link, copies):
        self.link, self.copies = link, copies
        self.measured = []
        self.may_measure = threading.Event()
        self.may_measure.set()

    def post(self, address, /, **body):
        return call(self.link, f"api/{address}", body or {"nothing": None})

    def state(self):
        return call(self.link, "api/state")[1]

    def link_of(self, opened):
        return urljoin(self.link, f"../{opened['token']}/")

    def finished(self, opened):
        link = self.link_of(opened)
        wait_until(lambda: call(link, "api/export")[1]["is_done"])
        return link

    def open(self, path, **more):
        status, opened = self.post("open", path=str(path), **more)
        assert status == 200, opened
        return self.finished(opened)

    def copied_files(self):
        return sorted(path.name for path in self.copies.rglob("*") if path.is_file())


@contextmanager
def start_page(monkeypatch, stops_when_unused=False):
    Path("copies").mkdir()
    copies = Path("copies").absolute()
    options = Options.of(decisions="config/fetometry/decisions.sqlite")
    recent = Path("config/fetometry/recent.json").absolute()
    page = StartPage(options, 0, recent, copies, write_simulated_export)
    session = Session(page.links().lasting, copies)
    monkeypatch.setattr("fetometry.batch.batch.open_pool", lambda job, *_: HeldPool(job, session))
    monkeypatch.setattr("fetometry.review.server._STOPPING_SIGNALS", ())
    monkeypatch.setattr(sys, "setswitchinterval", lambda _: None)
    session.thread = threading.Thread(target=page.run, args=(stops_when_unused,), daemon=True)
    session.thread.start()
    try:
        yield session
    finally:
        session.may_measure.set()
        page.stop()
        session.thread.join()


def fetch(link, path, method="GET", body=None, headers=None):
    """Gives the whole response, with its content."""
    address = urlsplit(link)
    with closing(http.client.HTTPConnection(address.netloc)) as connection:
        connection.request(method, address.path + path, body, headers or {})
        response = connection.getresponse()
        return response, response.read()


def rows_at(link, path):
    status, content = call(link, path)
    assert status == 200, content
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def write_femur_exams(*names, folder="exams"):
    """One scan for each patient, which is all that most of these tests need."""
    for name in names:
        study_uid = generate_uid(entropy_srcs=[name])
        patient = {"PatientName": name, "PatientID": f"id-{name}"}
        patient["SpecificCharacterSet"] = "ISO_IR 192"
        path = Path(folder, name, "femur.dcm")
        write_view(path, Plane.FEMUR, 21.8, 0.15, study_uid, SCAN_DATE, **patient)
    return Path(folder).absolute()
