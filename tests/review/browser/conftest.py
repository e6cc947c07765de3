import importlib.util
import os
import shutil

import pytest

# Without its driver, a browser's tests are left out. In CI they fail instead.
collect_ignore_glob = []
if not os.environ.get("CI"):
    if not importlib.util.find_spec("playwright"):
        collect_ignore_glob += ["test_chromium_*.py"]
    if not importlib.util.find_spec("marionette_driver"):
        collect_ignore_glob += ["test_firefox.py"]


@pytest.fixture(scope="package")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("needs chromium")
    expect.set_options(timeout=20_000)  # A busy machine needs more than the usual 5 s.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def reader(browser):
    from tests.review.browser.reader import CLOCK, Reader

    with browser.new_context(viewport={"width": 1366, "height": 768}, has_touch=True) as context:
        faults = []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        context.add_init_script(CLOCK)
        context.set_default_timeout(30_000)
        yield Reader(context.new_page())
    assert faults == []
