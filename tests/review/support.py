"""Running a review, and asking its server."""

import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

import pydicom

from fetometry.demo.simulated_exam import write_simulated_exam
from tests.support import COMMAND, running, wait_until

SEEING_MS = 500


def call(link, path, body=None, **headers):
    address = urlsplit(link)
    with closing(http.client.HTTPConnection(address.netloc)) as connection:
        method = "GET" if body is None else "POST"
        connection.request(method, address.path + path, body and json.dumps(body), headers)
        response = connection.getresponse()
        content = response.read()
    is_json = response.headers["Content-Type"] == "application/json"
    return response.status, json.loads(content) if is_json else content


@contextmanager
def reviewing(*arguments, program=COMMAND):
    """Yields the page's link once all is measured. The server is killed, not stopped."""
    command = *program, "review", *arguments, "--no-browser"
    with running(*command, stdout=subprocess.PIPE) as server:
        link = server.stdout.readline().split()[-1]
        wait_until(lambda: call(link, "api/exams")[1]["is_done"])
        yield link


def stored(link, name=""):
    """The first exam whose name fits, as the server has it."""
    listed = call(link, f"api/exams?search={quote(name)}")[1]["exams"][0]
    return call(link, f"api/exams/{listed['id']}")[1]


def finding_in(exam, name):
    return next(finding for finding in exam["findings"] if name in finding["name"])


def edit_exam(link, kind, exam="", stamp=None, **fields):
    state = stored(link, exam)
    body = {"stamp": stamp or state["stamp"], "edit": {"kind": kind} | fields}
    return call(link, f"api/exams/{state['id']}/edit", body)


def edit(link, file_name, kind, exam="", stamp=None, **fields):
    finding = finding_in(stored(link, exam), file_name)
    place = {key: finding[key] for key in ("file", "finding", "frame", "pane")}
    return edit_exam(link, kind, exam, stamp, **place | fields)


def undo(link, reply):
    """`reply` is what an edit gave."""
    _, saved = reply
    return call(link, f"api/exams/{saved['exam']['id']}/undo", {"steps": [saved["step"]]})


def value_of(finding, name):
    text = next(value["text"] for value in finding["values"] if value["name"] == name)
    return float(text.split()[0])


def lines_of(exam):
    """For each fetus, its values as the page shows them."""
    return [{line["name"]: line["value"] for line in each["lines"]} for each in exam["fetuses"]]


def write_patients(*names, folder="exams", has_lmp=False):
    for name in names:
        for path in write_simulated_exam(Path(folder, name)):
            dataset = pydicom.dcmread(path)
            dataset.PatientName, dataset.PatientID = name, f"id-{name}"
            if not has_lmp:
                del dataset.LastMenstrualDate
            dataset.save_as(path)
    return folder


def reviews(link, exam=""):
    return [finding["review"] for finding in stored(link, exam)["findings"]]
