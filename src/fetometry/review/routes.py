"""The page's requests. Files are named by their number in the worklist, never by path."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from fetometry.cohorts.study import Study
from fetometry.decisions.store import StaleRevision
from fetometry.exams.exam import Exam
from fetometry.exams.grouping import ExamKey, Group
from fetometry.model.arguments import choice_of
from fetometry.model.bugs import describe_bug
from fetometry.model.errors import UsageError
from fetometry.model.notices import Reader
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics.chart_file import Chart, chart_of
from fetometry.reports.sheets import printable
from fetometry.results import Result
from fetometry.review import finding_data, page_data, pictures
from fetometry.review.assessor import Assessor
from fetometry.review.edits.applying import changes_of
from fetometry.review.edits.changes import OpenExam, Question
from fetometry.review.edits.history import History
from fetometry.review.edits.kinds import AnyEdit, Draw, DrawLength, NamePatient
from fetometry.review.index import ExamIndex, Listed
from fetometry.review.worklist import PARTS, Item, Worklist
from fetometry.serialising import Record, from_plain
from fetometry.services.options import Options
from fetometry.sources.typed import Stated

_LISTED_EXAMS = 300
"""The page asks for further ones as its list is scrolled."""


class EditRequest(Struct):
    stamp: str
    """That of the exam as the page shows it. Any other, and nothing is saved."""
    edit: AnyEdit


class PreviewRequest(Struct):
    edit: Draw | DrawLength


class UndoRequest(Struct):
    steps: list[int]
    """In the order in which they were made."""


class Api:
    def __init__(
        self, worklist: Worklist, options: Options, stated: Stated, study: Study | None
    ) -> None:
        self._worklist = worklist
        self._assessor = Assessor(worklist, options, stated, study)
        self._index = ExamIndex(worklist, self._assessor)
        self._history = History(worklist)
        self.is_done = False
        """Whether every file is measured, and every exam listed."""

    def fill(self, files: Iterable[list[Result]]) -> None:
        self._worklist.fill(files, self._take_up_progress)

    def _take_up_progress(self) -> None:
        worklist = self._worklist
        by_sheet = self._assessor.link_now_and_then()
        self._index.update_now_and_then()
        if not worklist.is_done:
            return
        for key, exams in by_sheet.items():
            with worklist.lock:
                if not any(item.saves for item in worklist.members(key)):
                    self._index.relist(worklist.group(key), exams, may_move=True)
        self.is_done = True

    def _item(self, request: Request) -> Item:
        number: int = request.path_params["file"]
        if not 0 <= number < len(self._worklist.items):
            raise HTTPException(404)
        return self._worklist.items[number]

    def exam_keys(self) -> list[ExamKey]:
        """In the order of their first files."""
        with self._worklist.lock:
            self._index.update()
            members = {key: self._worklist.members(key) for key in self._index.keys.values()}
        first_numbers = {key: items[0].number for key, items in members.items() if items}
        return sorted(first_numbers, key=first_numbers.__getitem__)

    def key_of(self, request: Request) -> ExamKey:
        key = self._index.keys.get(request.path_params["exam"])
        if key is None:
            raise HTTPException(404, "There is no such exam.")
        return key

    def chart_named(self, request: Request) -> Chart:
        """The page chooses by name, and never names a file."""
        own = self._assessor.options.chart
        name = request.path_params.get("chart") or request.query_params.get("chart")
        if not name or name == own.name:
            return own
        return chart_of(choice_of(name, ChartName, "The chart"))

    def _opened(self, key: ExamKey, expected_stamp: str | None = None) -> OpenExam:
        """An exam as it is stored now. The caller holds the worklist's lock."""
        worklist = self._worklist
        worklist.refresh(worklist.members(key))
        group = worklist.group(key)
        if expected_stamp is not None and expected_stamp != worklist.stamp_of(group):
            raise StaleRevision
        return OpenExam(worklist, worklist.members(key), group)

    def assessed(
        self, key: ExamKey, chart: Chart, stamp: str | None = None
    ) -> tuple[list[Exam], list[Exam]]:
        """An exam for each fetus, and all of the pregnancy's exams that are known."""
        with self._worklist.lock:
            return self._assessor.assessed(self._opened(key, stamp).group, chart)

    def _parts(self, key: ExamKey) -> Record:
        """The other exams that its folder or study is split into, and the next that is free."""
        parts = self._worklist.parts_beside(key)
        others = [
            {"part": part, "id": listed.id, "name": listed.name}
            for part, other in parts.items()
            if other != key and (listed := self._index.listed(other))
        ]
        free = next((part for part in PARTS if part not in parts), None)
        return {"part": key.part, "other_parts": others, "free_part": free}

    def _assessment(self, group: Group, chart: Chart) -> tuple[list[Exam], Record]:
        """The scans and the forms show even without it, so that its cause can be undone."""
        try:
            exams, history = self._assessor.assessed(group, chart)
            return exams, page_data.assessment(exams, history)
        except UsageError as error:
            problem = printable(error.text(Reader.PAGE))
        except Exception as error:
            problem = describe_bug(error)
        return [], page_data.assessment([], [], problem)

    def _state(self, key: ExamKey, request: Request) -> Record:
        with self._worklist.lock:
            opened = self._opened(key)
            group = opened.group
            exams, assessment = self._assessment(group, self.chart_named(request))
            outstanding = self._index.relist(group, exams)
            listed = self._index.listed(key)
            return {
                "id": key.id,
                "name": listed.name if listed else "",
                "detail": listed.detail if listed else "",
                "stamp": self._worklist.stamp_of(group),
                "left": page_data.left_to_do(outstanding),
                "findings": finding_data.findings(opened.items, exams),
                "patient": page_data.given_patient(opened.items),
                "dates": page_data.typed_dates(opened.saved),
                "typed": page_data.typed_values(opened.saved),
                "header_date": str(key.scan_date or ""),
                **self._parts(key),
                **assessment,
            }

    def _state_after_save(self, key: ExamKey, request: Request) -> Record:
        """A save can change other exams too, as when a scan moves to one."""
        self._worklist.changed_keys.discard(key)
        self._index.update()
        return self._state(key, request)

    def vocabulary(self, request: Request) -> Record:
        return page_data.vocabulary(self._assessor.options.chart.name)

    def _found(self, request: Request) -> list[Listed]:
        query = request.query_params
        return self._index.search(query.get("search", ""), "left" in query)

    def exams(self, request: Request) -> Record:
        query, worklist, is_done = request.query_params, self._worklist, self.is_done
        everyone, found = self._index.in_order(), self._found(request)
        first = max(0, int(query.get("first", 0)))
        open_id = query.get("open")
        place = next((place for place, listed in enumerate(found) if listed.id == open_id), None)
        return {
            "run": worklist.run,
            "exams": list(map(page_data.row, found[first : first + _LISTED_EXAMS])),
            "first": first,
            "found": len(found),
            "open": None if place is None else {"id": open_id, "place": place},
            "count": len(everyone),
            "exams_left": sum(not listed.outstanding.is_done for listed in everyone),
            "files": len(worklist.items),
            "total": worklist.total,
            "is_done": is_done,
            "failure": worklist.failure,
        }

    def exam(self, request: Request) -> Record:
        return self._state(self.key_of(request), request)

    def neighbour(self, request: Request) -> Record:
        step = -1 if "back" in request.query_params else 1
        found = self._index.neighbour(request.path_params["exam"], step, self._found(request))
        return {"exam": found and self._state(self._index.keys[found.id], request)}

    def edit(self, request: Request, body: object) -> Record:
        key, asked = self.key_of(request), from_plain(body, EditRequest)
        with self._worklist.lock:
            opened = self._opened(key, asked.stamp)
            try:
                step = self._history.save(opened, changes_of(opened, asked.edit))
            except Question as question:
                return {"question": {"text": question.text, "answers": question.answers}}
            if isinstance(asked.edit, NamePatient) and self._assessor.has_sheet:
                # The sheet may have a row for that ID.
                self._assessor.link_now_and_then()
            if opened.items and not self._worklist.members(key):  # Its last file has moved.
                key = self._worklist.exam_of(opened.items[0])
            return {"exam": self._state_after_save(key, request), "step": step}

    def preview(self, request: Request, body: object) -> Record:
        """The values of a shape that is being dragged, or why it cannot be saved."""
        edit = from_plain(body, PreviewRequest).edit
        if isinstance(edit, Draw):
            edit = replace(edit, replaces_open=False)
        else:
            edit = replace(edit, keeps_femur=True)
        key, worklist = self.key_of(request), self._worklist
        try:
            opened = OpenExam(worklist, worklist.members(key), worklist.group(key))
            changes = changes_of(opened, edit)
        except UsageError as error:
            return {"values": [], "problem": printable(error.text(Reader.PAGE))}
        for item, review in changes.reviews:
            for finding in worklist.findings_under(item, review):
                if review.decisions and finding.decision == review.decisions[-1]:
                    return {"values": finding_data.values(finding.result), "problem": ""}
        return {"values": [], "problem": ""}

    def undo(self, request: Request, body: object) -> Record:
        key = self.key_of(request)
        with self._worklist.lock:
            for step in reversed(from_plain(body, UndoRequest).steps):
                made_in = self._history.undo(step)
                if not self._worklist.members(key):  # That step had made this exam.
                    key = made_in
            return {"exam": self._state_after_save(key, request)}

    def frame(self, request: Request) -> Response:
        return pictures.frame(self._worklist, self._item(request), request.path_params["frame"])

    def thumbnail(self, request: Request) -> Response:
        finding = request.path_params["finding"]
        return pictures.thumbnail(self._worklist, self._item(request), finding)
