"""The page's requests. Files are named by their number in the worklist, never by path."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from fetometry.cohorts.study import Study
from fetometry.decisions.decision import SavedDates
from fetometry.decisions.store import StaleRevision
from fetometry.exams.exam import Exam
from fetometry.exams.grouping import ExamKey, Group
from fetometry.exams.saved_dates import identity_of
from fetometry.model.arguments import choice_of
from fetometry.model.errors import UsageError
from fetometry.model.notices import Reader
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics.chart_file import Chart, chart_of
from fetometry.reports.sheets import printable
from fetometry.results import Result
from fetometry.review import page_data, pictures
from fetometry.review.assessor import Assessor
from fetometry.review.edits import AnyEdit, Reviews, reviews_after
from fetometry.review.index import ExamIndex, names_of
from fetometry.review.worklist import Item, Worklist
from fetometry.scans.header import hashed
from fetometry.serialising import Record, from_plain, to_plain
from fetometry.services.gathering import check_possible
from fetometry.services.options import Options
from fetometry.sources.typed import Stated, saved_claims

_LISTED_EXAMS = 120


class EditRequest(Struct):
    stamp: str
    """That of the exam as the page shows it. Any other, and nothing is saved."""
    edit: AnyEdit


class Step(Struct):
    """A file's revisions before and after an edit."""

    file: int
    before: int
    after: int


class UndoRequest(Struct):
    steps: list[Step]


class DatesRequest(Struct):
    stamp: str
    kind: Literal["lmp", "edd", "age"]
    when: str
    scan_date: str


class Api:
    def __init__(
        self, worklist: Worklist, options: Options, stated: Stated, study: Study | None
    ) -> None:
        self._worklist, self._index = worklist, ExamIndex(worklist)
        self._assessor = Assessor(worklist, options, stated, study)
        self._is_done = False

    def fill(self, files: Iterable[list[Result]]) -> None:
        def on_progress() -> None:
            self._assessor.link_now_and_then()
            self._index.update_now_and_then()
            self._is_done = self._worklist.is_done

        self._worklist.fill(files, on_progress)

    def _item(self, number: int) -> Item:
        if not 0 <= number < len(self._worklist.items):
            raise HTTPException(404)
        return self._worklist.items[number]

    def key_of(self, request: Request) -> ExamKey:
        if (key := self._index.keys.get(request.path_params["exam"])) is None:
            raise HTTPException(404, "There is no such exam.")
        return key

    def chart_named(self, request: Request) -> Chart:
        """The page chooses by name, and never names a file."""
        own = self._assessor.options.chart
        name = request.path_params.get("chart") or request.query_params.get("chart")
        if not name or name == own.name:
            return own
        return chart_of(choice_of(name, ChartName, "The chart"))

    @property
    def is_done(self) -> bool:
        """Whether every file is measured and listed."""
        return self._is_done

    def exam_keys(self) -> list[ExamKey]:
        """In the order of their first files."""
        with self._worklist.lock:
            self._index.update()
            members = {key: self._worklist.members(key) for key in self._index.keys.values()}
        return sorted(filter(members.get, members), key=lambda key: members[key][0].number)

    def assessed(
        self, key: ExamKey, chart: Chart, stamp: str | None = None
    ) -> tuple[list[Exam], list[Exam]]:
        """As it is saved now: an exam for each fetus, and all of the pregnancy's exams."""
        with self._worklist.lock:
            _, group, _ = self._current(key, stamp)
            return self._assessor.assessed(group, chart)

    def _current(
        self, key: ExamKey, expected_stamp: str | None = None
    ) -> tuple[list[Item], Group, str]:
        """An exam as it is stored now, with a stamp that changes with every save on it."""
        self._worklist.refresh(self._worklist.members(key))
        items = self._worklist.members(key)
        group, dates_revision = self._worklist.group(key)
        stamp = hashed(
            repr([(item.number, item.revision) for item in items if item.revision]),
            str(dates_revision),
        )
        if expected_stamp not in (None, stamp):
            raise StaleRevision
        return items, group, stamp

    def _state(self, key: ExamKey, request: Request) -> Record:
        with self._worklist.lock:
            items, group, stamp = self._current(key)
            try:
                exams, history = self._assessor.assessed(group, self.chart_named(request))
                problem = None
            except UsageError as error:
                exams, history, problem = [], [], printable(error.text(Reader.PAGE))
            findings = page_data.findings(items, exams)
        name, detail = names_of(key, group.results)
        return {
            "id": key.id,
            "name": name,
            "detail": detail,
            "stamp": stamp,
            "findings": findings,
            "fetuses": list(map(page_data.assessment, exams)),
            "chart": page_data.chart(history, exams),
            "dates": page_data.typed_dates(group.saved),
            "header_date": str(key.scan_date or ""),
            "problem": problem,
        }

    def vocabulary(self, request: Request) -> Record:
        return page_data.vocabulary(self._assessor.options.chart.name)

    def exams(self, request: Request) -> Record:
        query, worklist, is_done = request.query_params, self._worklist, self._is_done
        everyone = self._index.in_order()
        found = self._index.search(query.get("search", ""), "left" in query)
        place = next((n for n, listed in enumerate(found) if listed.id == query.get("open")), 0)
        first = max(0, place - _LISTED_EXAMS // 2)
        return {
            "exams": to_plain(found[first : first + _LISTED_EXAMS]),
            "found": len(found),
            "count": len(everyone),
            "exams_left": sum(listed.left > 0 for listed in everyone),
            "views_left": sum(listed.left for listed in everyone),
            "files": len(worklist.items),
            "total": worklist.total,
            "is_done": is_done,
            "failure": worklist.failure,
        }

    def exam(self, request: Request) -> Record:
        return self._state(self.key_of(request), request)

    def neighbour(self, request: Request) -> Record:
        query = request.query_params
        among = self._index.search(query.get("search", ""), "left" in query)
        found = self._index.neighbour(
            request.path_params["exam"], -1 if "back" in query else 1, among
        )
        return {"exam": found and self._state(self._index.keys[found.id], request)}

    def _saved(self, key: ExamKey, reviews: Reviews, request: Request) -> Record:
        before = [item.revision for item, _ in reviews]
        self._worklist.save(reviews)
        self._index.update()
        steps = [
            Step(item.number, was, item.revision)
            for (item, _), was in zip(reviews, before, strict=True)
        ]
        if not self._worklist.members(key):  # Its last file has moved to another exam.
            key = self._worklist.exam_of(reviews[0][0])
        return {"exam": self._state(key, request), "steps": to_plain(steps)}

    def edit(self, request: Request, body: object) -> Record:
        key, asked = self.key_of(request), from_plain(body, EditRequest)
        with self._worklist.lock:
            items, _, _ = self._current(key, asked.stamp)
            reviews = reviews_after(self._worklist, items, asked.edit)
            for item, review in reviews:  # What cannot be applied must not be stored.
                self._worklist.findings_under(item, review)
            return self._saved(key, reviews, request)

    def preview(self, request: Request, body: object) -> Record:
        asked = from_plain(body, EditRequest)
        reviews = reviews_after(
            self._worklist, self._worklist.members(self.key_of(request)), asked.edit
        )
        for item, review in reviews:
            for finding in self._worklist.findings_under(item, review):
                if review.decisions and finding.decision == review.decisions[-1]:
                    return {"values": page_data.values(finding.result)}
        return {"values": None}

    def undo(self, request: Request, body: object) -> Record:
        """Only while each file is as that edit left it, so that no other tab's work is undone."""
        key, store, reviews = self.key_of(request), self._worklist.store, []
        with self._worklist.lock:
            for step in from_plain(body, UndoRequest).steps:
                item = self._item(step.file)
                self._worklist.refresh([item])
                self._worklist.scan(item)  # Nobody can decide on a file that cannot be shown.
                is_in_history = 0 <= step.before <= step.after <= item.revision
                if not is_in_history or item.review != store.load(item.content, step.after)[1]:
                    raise StaleRevision
                reviews.append((item, store.load(item.content, step.before)[1]))
            return self._saved(key, reviews, request)

    def dates(self, request: Request, body: object) -> Record:
        key, typed = self.key_of(request), from_plain(body, DatesRequest)
        when = {typed.kind: typed.when}
        stated = Stated.of(
            scan_date=typed.scan_date, lmp=when.get("lmp"), edd=when.get("edd"), age=when.get("age")
        )
        dates = SavedDates(stated.scan_date, stated.lmp, stated.edd, stated.age_days)
        scan_date = stated.scan_date or key.scan_date
        if scan_date or stated.age_days is not None:  # Otherwise the scan date may be typed next.
            check_possible(saved_claims(dates, scan_date), scan_date)
        with self._worklist.lock:
            _, group, _ = self._current(key, typed.stamp)
            if dates != (group.saved or SavedDates()):
                self._worklist.store.save_dates(identity_of(group), dates)
            return {"exam": self._state(key, request), "steps": []}

    def frame(self, request: Request) -> Response:
        item = self._item(request.path_params["file"])
        return pictures.frame(self._worklist, item, request.path_params["frame"])

    def thumbnail(self, request: Request) -> Response:
        item = self._item(request.path_params["file"])
        return pictures.thumbnail(self._worklist, item, request.path_params["finding"])
