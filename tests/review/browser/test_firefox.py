"""The main journey in Firefox, by Mozilla's own driver."""

import subprocess
import time
from pathlib import Path

import pytest
from marionette_driver.marionette import Marionette

from tests.pacs.support import free_port, is_listening
from tests.review.support import SEEING_MS, reviewing, stored, write_patients
from tests.support import needs_program, run, running, wait_until


@pytest.fixture
def firefox(tmp_path):
    port, profile = free_port(), tmp_path / "profile"
    profile.mkdir()
    (profile / "user.js").write_text(
        f'user_pref("marionette.port", {port});\n'
        'user_pref("browser.download.folderList", 2);\n'
        f'user_pref("browser.download.dir", "{tmp_path / "downloads"}");\n'
    )
    command = "firefox-esr", "--headless", "--marionette", "--profile", profile
    with running(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until(lambda: is_listening(port))
        driver = Marionette(port=port)
        driver.start_session()
        driver.timeout.implicit = 20
        yield driver
        driver.delete_session()


@needs_program("firefox-esr")
def test_an_exam_is_corrected_undone_dated_accepted_and_reported(firefox):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def settled(_=None):
        return find("body[data-exam][aria-busy=false]")

    def press(key):
        time.sleep(SEEING_MS / 1000)
        settled(firefox.actions.sequence("key", "keys").send_keys(key).perform())

    def ask(selector, expression):
        """In one step, since the page may redraw an element between two."""
        script = f"const node = document.querySelector(arguments[0]); return {expression};"
        return firefox.execute_script(script, [selector])

    def text(selector):
        return ask(selector, "node.innerText")

    def drag(selector, by_px):
        box = ask(selector, "node.getBoundingClientRect().toJSON()")
        mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        mouse.pointer_move(x, y).pointer_down().pointer_move(by_px, 0, 50, "pointer")
        settled(mouse.pointer_up().perform())

    with reviewing(write_patients("Anna", "Berta")) as link:
        firefox.navigate(link)
        settled()
        find("#search").send_keys("berta")
        wait_until(lambda: len(firefox.find_elements("css selector", ".row")) == 1)
        drag(".row", 0)
        before = text("#values")
        drag(".handle", -15)
        assert text("#values") != before
        press("u")
        assert text("#values") == before
        drag(".handle", -15)
        settled(find("[name=when]").send_keys("26 Dec 2025\ue007"))
        assert "24w3d" in text(".headlines")
        press("\ue00c")  # Esc leaves the field.
        for key in "aaax":
            press(key)
        find("#report").click()
        (report,) = wait_until(
            lambda: [p for p in Path().glob("downloads/*.html") if p.stat().st_size]
        )
        reviews = [[f["review"] for f in stored(link, n)["findings"]] for n in ("Anna", "Berta")]
    assert reviews == [[None] * 4, ["corrected", "accepted", "accepted", "rejected"]]
    run("exam", "exams/Berta", "--reviewed", "--html", "command.html")
    assert report.read_bytes() == Path("command.html").read_bytes()
