"""Running a review, asking its server, and using its page."""

import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pydicom
from playwright.sync_api import expect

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
def reviewing(*arguments):
    """Yields the page's link once all is measured. The server is killed, not stopped."""
    command = *COMMAND, "review", *arguments, "--no-browser"
    with running(*command, stdout=subprocess.PIPE) as server:
        link = server.stdout.readline().split()[-1]
        wait_until(lambda: call(link, "api/exams")[1]["is_done"])
        yield link


def stored(link, name=""):
    """The first exam whose name fits, as the server has it."""
    listed = call(link, f"api/exams?search={name}")[1]["exams"][0]
    return call(link, f"api/exams/{listed['id']}")[1]


def finding_in(exam, name):
    return next(finding for finding in exam["findings"] if name in finding["name"])


def edit(link, file_name, kind, exam="", stamp=None, **fields):
    state = stored(link, exam)
    place = {key: finding_in(state, file_name)[key] for key in ("file", "finding", "frame", "pane")}
    body = {"stamp": stamp or state["stamp"], "edit": place | {"kind": kind} | fields}
    return call(link, f"api/exams/{state['id']}/edit", body)


def write_patients(*names, folder="exams"):
    for name in names:
        for path in write_simulated_exam(Path(folder, name)):
            dataset = pydicom.dcmread(path)
            dataset.PatientName, dataset.PatientID = name, f"id-{name}"
            del dataset.LastMenstrualDate
            dataset.save_as(path)
    return folder


class Reader:
    """Somebody at the page. Each step waits until the page has done what was asked."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        expect(self.page.locator("body")).to_have_attribute("aria-busy", "false", timeout=20_000)

    def open(self, link, view=None, exam=None):
        self.page.goto(link)
        self.page.wait_for_selector("body[data-exam]")
        self.go(view, exam)

    def go(self, view=None, exam=None):
        if exam:
            self.click(f".row:has-text('{exam}')")
        if view:
            self.click(f".card[title*='{view}']")

    def click(self, selector):
        self.page.locator(selector).first.click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            if key in ("a", "x"):
                self.page.wait_for_timeout(SEEING_MS)
            self.page.keyboard.press(key)
            self.settle()

    def drag(self, start, by, lift=True):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*np.add(start, by).tolist(), steps=3)
        if lift:
            self.page.mouse.up()
            self.settle()

    def type(self, name, text):
        self.page.fill(f"[name={name}]", text)
        self.press("Enter")

    def handle(self, index):
        return self.page.evaluate(
            """n => { const box = document.querySelectorAll('.handle')[n].getBoundingClientRect();
                      return [box.x + box.width / 2, box.y + box.height / 2]; }""",
            index,
        )

    def on_image(self, across, down):
        box = self.page.locator("#image").bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def value(self, name):
        shown = self.page.locator(f"#values dt:text-is('{name}') + dd")
        return float(shown.inner_text().split()[0])

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def download(self, selector="#report"):
        with self.page.expect_download() as download:
            self.page.click(selector)
        return download.value.suggested_filename, download.value.path().read_bytes()
