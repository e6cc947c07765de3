"""Hundreds of random actions in two tabs, with slow, failing and lost replies."""

import random

from tests.review.browser.reader import Reader
from tests.review.support import call, reviewing, write_patients

ACTIONS = 240
KEYS = [*"axcdrujknhs123", "Enter", "Escape", "ArrowLeft", "Shift+ArrowUp"]
MEDDLING = """
window.faults = { seed: 1, isOn: false };
const random = () => (faults.seed = (faults.seed * 48271) % 2147483647) / 2147483647;
const plainFetch = fetch, plainNow = performance.now.bind(performance);
window.skipped = 0;
performance.now = () => plainNow() + skipped;
window.fetch = async (path, options) => {
  const fate = faults.isOn ? random() : 1;
  if (fate < 0.05) throw new TypeError("never sent");
  const response = await plainFetch(path, options);
  if (fate < 0.1) throw new TypeError("reply lost");
  if (fate < 0.4) await new Promise((resume) => setTimeout(resume, 200 * fate));
  return response;
};
"""
SHOWN = """async () => {
  const { state } = await import("./state.js");
  const texts = (what) => [...document.querySelectorAll(what)].map((node) => node.textContent);
  return {
    exam: document.body.dataset.exam, place: state.place, last: state.undoable.at(-1),
    isUnsure: state.isUnsure, name: texts("#name")[0], values: texts("#values dd"),
    headlines: texts(".headlines dd"), review: texts("#state")[0].split(" ")[0],
    when: document.querySelector("[name=when]").value, datesProblem: state.datesProblem,
  };
}"""
CATCH_UP = """async () => {
  const { inTurn, reload } = await import("./turns.js");
  faults.isOn = false;
  await inTurn(reload);
}"""


def everything(link):
    return {
        e["id"]: call(link, f"api/exams/{e['id']}")[1] for e in call(link, "api/exams")[1]["exams"]
    }


def changed(before, after):
    """The files that were saved, and the exams whose dates were."""
    files = {
        (exam_id, new["file"])
        for exam_id, exam in after.items()
        for old, new in zip(before[exam_id]["findings"], exam["findings"], strict=True)
        if old["revision"] != new["revision"]
    }
    return files | {(e, "dates") for e in after if after[e]["dates"] != before[e]["dates"]}


def act(reader, rng, shown):
    """Gives what the action may change."""
    page, here, kind = reader.page, (shown["exam"], shown["place"]["file"]), rng.random()
    if kind < 0.08:
        page.fill("[name=when]", f"2025-12-{rng.randint(20, 31)}")
        page.keyboard.press("Enter")
        return {(shown["exam"], "dates")}
    if kind < 0.3 and page.locator(".handle").count():
        reader.drag(reader.handle(0), (rng.uniform(-30, 30), rng.uniform(-30, 30)))
        return {here}
    page.keyboard.press(key := rng.choice(KEYS))
    if key == "u":
        last = shown["last"] or {"steps": []}
        return {(last["id"], step["file"]) for step in last["steps"]}
    if rng.random() < 0.3:  # A hurried reader does not wait for the answer.
        page.keyboard.press(rng.choice("jknb"))
    return {here}


def check_shown_is_stored(shown, exam):
    place = shown["place"]["file"], shown["place"]["finding"]
    finding = next(f for f in exam["findings"] if (f["file"], f["finding"]) == place)
    assert shown["name"] == exam["name"]
    assert shown["values"] == [value["text"] for value in finding["values"]]
    assert shown["review"] == (finding["review"] or finding["status"])
    assert shown["headlines"] == [h["value"] for f in exam["fetuses"] for h in f["headlines"]]
    assert shown["datesProblem"] or shown["when"] == exam["dates"]["when"]


def test_what_is_shown_is_what_is_stored_and_nothing_else_changes(reader):
    rng, context, saves = random.Random(16), reader.page.context, 0
    context.add_init_script(MEDDLING)
    tabs = [reader, Reader(context.new_page())]
    with reviewing(write_patients("Anna", "Berta")) as link:
        for tab in tabs:
            tab.open(link)
        before, is_behind = everything(link), [False, False]
        for _ in range(ACTIONS):
            tab = tabs[number := rng.random() < 0.2]
            seed = rng.randrange(1, 2**31)
            tab.page.evaluate(
                f"skipped += 1000; Object.assign(faults, {{seed: {seed}, isOn: true}})"
            )
            allowed = act(tab, rng, tab.page.evaluate(SHOWN))
            tab.settle()
            after = everything(link)
            saved = changed(before, after)
            assert saved <= allowed
            before, saves = after, saves + len(saved)
            is_behind[not number] |= bool(saved)
            if is_behind[number] or tab.page.evaluate(SHOWN)["isUnsure"]:
                tab.page.evaluate(CATCH_UP)  # As the page does by itself within a second.
                is_behind[number] = False
            shown = tab.page.evaluate(SHOWN)
            check_shown_is_stored(shown, after[shown["exam"]])
            tab.page.evaluate("document.activeElement.blur()")
    assert saves > ACTIONS / 6
