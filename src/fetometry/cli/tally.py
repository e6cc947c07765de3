"""The closing summary of a run."""

from collections import Counter
from typing import TYPE_CHECKING

from fetometry.model.vocabulary import Status

if TYPE_CHECKING:
    from fetometry.results import Result

_NOTES_SHOWN = 5


class Tally:
    def __init__(self) -> None:
        self.files = 0
        self._candidates = 0
        self._guesses = 0
        self._kinds: dict[Status, Counter[str]] = {status: Counter() for status in Status}
        self._notes: Counter[str] = Counter()

    def add(self, results: "list[Result]") -> None:
        self.files += 1
        for result in results:
            self._kinds[result.status][str(result.reason or result.plane)] += 1
            if result.candidate:
                self._candidates += 1
            if result.forced:
                self._guesses += 1
            self._notes.update(
                note
                for note in result.notes
                if note in self._notes or len(self._notes) < _NOTES_SHOWN
            )

    @property
    def has_errors(self) -> bool:
        return bool(self._kinds[Status.ERROR])

    def text(self, resumed: int, skipped: int) -> str:
        lines = [
            f"Note ({count:,}): {note}" if self.files > 1 else note
            for note, count in self._notes.items()
        ]
        if self.files > 1 or resumed or skipped:
            files = f"Files: {self.files:,}"
            if resumed:
                files += f", {resumed:,} kept from the last run"
            if skipped:
                files += f"; {skipped:,} more are not scans"
            lines.append(files)
            for status, kinds in self._kinds.items():
                if kinds:
                    parts = ", ".join(f"{kind} {count:,}" for kind, count in kinds.most_common())
                    lines.append(f"  {status:9}{kinds.total():7,}  {parts}")
            if self._candidates:
                lines.append(
                    f"Candidates among the refused: {self._candidates:,}. "
                    "They count once their views are confirmed in `fetometry review`."
                )
            if self._guesses:
                lines.append(
                    f"Forced guesses among the refused: {self._guesses:,}. "
                    "They are for benchmarks, and are not measurements."
                )
        return "\n".join(lines)
