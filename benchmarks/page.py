"""The review page in Chromium, while the scans are still being measured behind it."""

import shutil
import statistics
import subprocess
import time

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.common import resident_mb, show
from tests.support import COMMAND, running

# From a key press until the frame after the given attribute has changed.
_AFTER_KEY = """([key, id, attribute]) => new Promise((done) => {
  const watch = attribute ? { attributeFilter: [attribute] } : { childList: true };
  const started = performance.now();
  new MutationObserver(() => requestAnimationFrame(() => done(performance.now() - started)))
    .observe(document.getElementById(id), watch);
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def _median_and_worst(page, *step):
    times = []
    for _ in range(20):
        page.wait_for_timeout(150)
        times.append(page.evaluate(_AFTER_KEY, step))
    return f"{statistics.median(times):.0f} ({max(times):.0f})"


def page(inputs):
    rows = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count in (30, 10_000):
            command = (
                *COMMAND,
                "review",
                inputs.archive(count),
                "--no-browser",
                "--decisions",
                inputs.folder / f"{count}.sqlite",
            )
            tab = browser.new_page()
            started = time.perf_counter()
            with running(*command, stdout=subprocess.PIPE) as server:
                tab.goto(server.stdout.readline().split()[-1])
                tab.wait_for_selector(".row[aria-selected=true]")
                first_s = time.perf_counter() - started
                turning = _median_and_worst(tab, "j", "image", "href")
                tab.select_option("#filter-status", "measured")
                tab.keyboard.press("h")
                editing = _median_and_worst(tab, "ArrowLeft", "values", None)
                rows.append(
                    (
                        f"{count:,} scans",
                        f"{first_s:.2f}",
                        turning,
                        editing,
                        f"{resident_mb(psutil.Process(server.pid)):.0f}",
                    )
                )
            tab.close()
    show(
        (
            "Review page",
            "First scan, s",
            "Next scan, ms (worst)",
            "Saved edit, ms (worst)",
            "Server MB",
        ),
        rows,
    )
