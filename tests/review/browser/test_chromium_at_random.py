"""Random actions in two tabs, on twins, clips and splits, with bad replies and restarts.

FETOMETRY_SEED and FETOMETRY_ACTIONS make other and longer runs.
"""

import os
import random
import shutil
from collections import Counter
from pathlib import Path

from tests.review.browser.reader import Reader
from tests.review.scenes import twins_clip
from tests.review.serving import Served
from tests.review.support import call, write_patients
from tests.support import phantom, save_png

SEED = int(os.environ.get("FETOMETRY_SEED", 16))
ACTIONS = int(os.environ.get("FETOMETRY_ACTIONS", 150))
ACTIONS_A_RUN = 60
KEYS = [*"axcruuhjjknnb1235", "Enter", "Escape", "ArrowLeft", "Shift+ArrowUp"]
MEDDLING = """
window.faults = { seed: 1, isOn: false };
const random = () => (faults.seed = (faults.seed * 48271) % 2147483647) / 2147483647;
const plainFetch = fetch;
window.fetch = async (path, options) => {
  const fate = faults.isOn ? random() : 1;
  if (fate < 0.03) throw new TypeError("never sent");
  const response = await plainFetch(path, options);
  if (fate < 0.06) throw new TypeError("reply lost");
  if (fate < 0.4) await new Promise((resume) => setTimeout(resume, 500 * fate));
  return response;
};
"""
SHOWN = """async () => {
  const { state } = await import("./exam/state.js");
  const texts = (what) => [...document.querySelectorAll(what)].map((node) => node.textContent);
  return {
    exam: document.body.dataset.exam, place: state.place, tool: state.tool, frames: state.frames,
    isUnsure: state.isUnsure, hasDraft: state.draft !== null, warning: state.warning,
    name: texts("#name")[0], values: texts("#values .ours"), headlines: texts(".headlines dd"),
    review: texts("#state")[0].split(" ")[0], saved: texts("#saved")[0],
    when: document.querySelector("[name=when]").value,
  };
}"""
# As the page does by itself within a second.
SAVE_NUDGES = """async () => (await import("./exam/nudging.js")).saveNudges()"""
CATCH_UP = """async () => {
  const [{ inTurn }, { reload }] = await Promise.all(
    [import("./exam/turns.js"), import("./exam/showing.js")]);
  await inTurn(reload);
}"""


def write_export():
    """A study, a clip of twins, and two folders that share a stray copy."""
    write_patients("Anna", folder="export", has_lmp=True)
    twins_clip(Path("export/twins/clip"))
    for name, plane in (("berta", "femur"), ("carla", "abdomen")):
        save_png(Path("export", name, f"{plane}.png"), phantom(plane).frame)
    shutil.copy("export/berta/femur.png", "export/carla")
    return Served("export", mm_per_pixel=0.15, ignore_header_scale=True)


class Stored:
    """All that is saved, by file and by exam."""

    def __init__(self, review):
        worklist, api = review.export.worklist, review.export.api
        keys = api.exam_keys()
        worklist.refresh(worklist.items)
        self.reviews = {item.number: item.review for item in worklist.items}
        self.typed = {key.id: worklist.group(key).saved for key in keys}
        self.files = {key.id: {item.number for item in worklist.members(key)} for key in keys}
        self.families = {key.id: key.name for key in keys}

    def changed_files(self, after):
        return {file for file, review in self.reviews.items() if after.reviews[file] != review}

    def changed_exams(self, after):
        return {exam for exam, typed in self.typed.items() if after.typed.get(exam, typed) != typed}

    def files_split_with(self, exam):
        family = [other for other, name in self.families.items() if name == self.families[exam]]
        return set().union(*(self.files[other] for other in family))

    def decisions(self, file):
        return self.reviews[file].decisions


class Hand:
    """Each of its actions gives the files that it may change."""

    def __init__(self, reader, rng, shown, stored):
        self.reader, self.page, self.rng = reader, reader.page, rng
        self.shown, self.stored = shown, stored
        self.here = {shown["place"]["file"]}

    def answer_all(self):
        """Gives the answers that it chose."""
        chosen = []
        self.reader.settle()
        while self.page.locator("#question[open]").count():
            chosen.append(self.rng.choice(self.page.locator("#question button").all_inner_texts()))
            self.reader.answer(chosen[-1])
        return chosen

    def drag(self, start, by):
        self.reader.drag(start, by, lift=False)
        self.page.mouse.up()

    def press_key(self):
        key = self.rng.choice(KEYS)
        self.page.keyboard.press(key)
        if key in "uc":
            return self.stored.files_split_with(self.shown["exam"])
        if key not in "nb" and self.rng.random() < 0.3:  # A hurried reader does not wait.
            self.page.keyboard.press(self.rng.choice("jknb"))
        return self.here

    def type_date(self):
        self.page.fill("[name=when]", f"2025-12-{self.rng.randint(20, 35)}")
        self.page.keyboard.type("\n5")
        self.page.keyboard.press("Backspace")
        return set()

    def type_value(self):
        self.page.select_option("#quantity", self.rng.choice(["FHR", "cervix"]))
        self.page.fill("#value", str(self.rng.randint(35, 75)))
        self.page.keyboard.press("Enter")
        return set()

    def adjust(self):
        if self.page.locator(".handle").count():
            self.drag(self.reader.handle(0), (self.rng.uniform(-30, 30), self.rng.uniform(-30, 30)))
        return self.here

    def draw_and_adjust_at_once(self):
        self.page.keyboard.press("Escape")
        self.page.keyboard.press("l")
        self.reader.settle()
        if not self.page.locator("#question[open]").count():
            return set()
        title, name = self.rng.choice(
            [("Femur", "femur"), ("Abdomen", "abdomen"), ("Crown", "CRL")]
        )
        self.reader.answer(title)
        self.drag(self.reader.on_image(0.35, 0.5), (200, 0))
        if self.page.locator(f".handle[data-name={name}]").count():
            self.drag(self.reader.on_image(0.35, 0.5), (-10, 0))
        self.drawn = name
        return self.here

    def press_button(self, selector):
        self.page.locator(selector).dispatch_event("click")  # It may be disabled.

    def assign(self):
        self.press_button(f"[data-action=assign][data-fetus={self.rng.choice('AB')}]")
        return self.here

    def split(self):
        self.press_button("[data-action=split]")
        return self.stored.files[self.shown["exam"]]

    def measure_other_frame(self):
        if self.shown["frames"] == 1:
            self.page.locator(".row:has-text('twins')").first.click()
            return set()
        self.page.locator("#frame").fill(str(self.rng.randrange(self.shown["frames"])))
        self.reader.settle()
        self.page.keyboard.press("m")
        return self.here


WEIGHTS = {
    Hand.press_key: 10,
    Hand.type_date: 2,
    Hand.type_value: 1,
    Hand.adjust: 2,
    Hand.draw_and_adjust_at_once: 2,
    Hand.assign: 2,
    Hand.split: 2,
    Hand.measure_other_frame: 3,
}


def check_work_is_kept(action, hand, answers, after):
    """A new frame costs no finding unasked, and a drawing is what and as large as it was drawn."""
    (file,) = hand.here
    before, now = hand.stored.decisions(file), after.decisions(file)
    if action is Hand.measure_other_frame and not any("replace" in text for text in answers):
        assert all(decision in now for decision in before)
    if action is Hand.draw_and_adjust_at_once:
        for decision in (decision for decision in now if decision not in before):
            assert (decision.shapes | decision.lengths)[hand.drawn].radius > 60


def check_shown_is_stored(shown, exam):
    place = shown["place"]["file"], shown["place"]["finding"]
    finding = next(f for f in exam["findings"] if (f["file"], f["finding"]) == place)
    assert shown["name"] == exam["name"]
    if not shown["hasDraft"]:
        assert shown["values"] == [value["text"] for value in finding["values"]]
        assert shown["review"] == (finding["review"] or finding["status"])
    assert shown["headlines"] == [h["value"] for f in exam["fetuses"] for h in f["headlines"]]
    assert shown["when"] == exam["dates"]["when"] or shown["saved"] not in ("", "Saved", "Undone")
    if exam["part"]:
        assert exam["name"] == "No name"
        assert exam["dates"]["when"] or "Age by LMP" not in str(exam["fetuses"])
    assert len(exam["fetuses"]) == 1 or exam["discordance"]


def restart(review, tabs):
    """Each tab loads itself anew, and sees the rest of the files arrive."""
    before = Stored(review)
    for tab in tabs:
        tab.page.evaluate("window.isOld = true; document.querySelector('#value').value = ''")
    review.start(held_after=1)
    for tab in tabs:
        tab.page.wait_for_function("() => !window.isOld", polling=50)
    review.finish()
    after = Stored(review)
    assert (after.reviews, after.typed) == (before.reviews, before.typed)
    for tab in tabs:
        tab.page.wait_for_selector("body[data-exam][aria-busy=false]")
        assert tab.page.evaluate(SHOWN)["warning"] == ""


def caught_up(tab, review):
    """What a tab shows once it has heard from the server, and that exam as it is stored."""
    tab.page.evaluate("faults.isOn = false")
    shown = tab.page.evaluate(SHOWN)
    exam = call(review.link, f"api/exams/{shown['exam']}")[1]
    if not exam["findings"]:  # All of its scans were moved away.
        tab.page.evaluate(f"location.hash = '{review.rows()[0]['id']}'")
        tab.page.reload()
        tab.page.wait_for_selector("body[data-exam][aria-busy=false]")
        return caught_up(tab, review)
    if tab.is_behind or shown["isUnsure"]:
        tab.page.evaluate(CATCH_UP)
        tab.is_behind = False
        shown = tab.page.evaluate(SHOWN)
    return shown, exam


def test_what_is_shown_is_what_is_stored_and_nothing_else_changes(reader):
    rng, context, saves = random.Random(SEED), reader.page.context, Counter()
    context.add_init_script(MEDDLING)
    review, tabs = write_export().start(), [reader, Reader(context.new_page())]
    for tab in tabs:
        tab.open(review.link)
        tab.is_behind = False
        tab.page.on("dialog", lambda dialog: dialog.accept())
    for count in range(1, ACTIONS + 1):
        if count % ACTIONS_A_RUN == 0:
            restart(review, tabs)
        tab, other_tab = tabs[::-1] if rng.random() < 0.2 else tabs
        before = Stored(review)
        if tab.page.evaluate(SHOWN)["exam"] not in before.files:
            caught_up(tab, review)
        hand = Hand(tab, rng, tab.page.evaluate(SHOWN), before)
        (action,) = rng.choices(list(WEIGHTS), list(WEIGHTS.values()))
        tab.look()
        tab.page.evaluate(f"faults = {{seed: {rng.randrange(1, 2**31)}, isOn: true}}")
        allowed = action(hand)
        tab.page.evaluate(SAVE_NUDGES)
        answers = hand.answer_all()

        after = Stored(review)
        files, exams = before.changed_files(after), before.changed_exams(after)
        assert files <= allowed, action
        assert exams <= {hand.shown["exam"]}, action
        if not tab.is_behind:
            check_work_is_kept(action, hand, answers, after)
        saves[action] += bool(files or exams)
        other_tab.is_behind |= bool(files or exams)
        check_shown_is_stored(*caught_up(tab, review))
        tab.page.evaluate("document.activeElement.blur()")
    # Which replies fail depends on the timing too, so one kind of action may never have saved.
    assert sum(saves[action] == 0 for action in WEIGHTS) <= 1, saves
    assert saves.total() > ACTIONS / 6, saves
