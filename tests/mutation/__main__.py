"""Try the mutants that are new or unexplained, and fail if any survives without a reason."""

import argparse
import math
import os
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.mutation.explanations import kinds_of_explained
from tests.mutation.journal import Journal
from tests.mutation.mutants import SOURCE, mutants_of
from tests.mutation.plugin import MutationRun

ROOT = Path(__file__).parents[2]
MUTATED = [
    "cohorts/absent_visits.py",
    "cohorts/calendars.py",
    "cohorts/contradictions.py",
    "cohorts/dating.py",
    "cohorts/doubts.py",
    "cohorts/identities.py",
    "cohorts/linking.py",
    "cohorts/lone_dates.py",
    "cohorts/scan_facts.py",
    "cohorts/settling.py",
    "cohorts/timings.py",
    "cohorts/visit_pairs.py",
    "exams/*.py",
    "model/claims.py",
    "obstetrics/restriction.py",
    "pacs/assessing.py",
    "pacs/documents.py",
    "pacs/reporting.py",
    "pacs/sending.py",
    "pacs/spool/outbox.py",
    "pacs/versions.py",
    "reports/identity.py",
    "reports/sr*.py",
    "reports/withdrawal.py",
    "services/exam.py",
    "services/gathering.py",
    "sources/dicom.py",
    "sources/records.py",
    "sources/sheets/claims.py",
    "sources/typed.py",
]
TESTS = [
    "cohorts/test_*.py",
    "exams/test_*.py",
    "obstetrics/test_obstetrics.py",
    "pacs/step_by_step/test_*.py",
    "reports/test_identity.py",
    "reports/test_sr_*.py",
    "services/test_*.py",
    "sources/test_*.py",
]
TOO_SLOW = [
    "cohorts/test_audit.py",
    "cohorts/test_cohort.py",
    "exams/test_any_evidence.py",
    "sources/test_sheet*.py",
]


def _matching(folder, patterns):
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def _explanations(files):
    """Those of these files, and of any file that is gone."""
    return {
        (file, label): kind
        for (file, label), kind in kinds_of_explained().items()
        if SOURCE / file in files or not (SOURCE / file).exists()
    }


def _try(mutants, journal, options):
    too_slow = _matching(ROOT / "tests", TOO_SLOW)
    tests = [str(path) for path in _matching(ROOT / "tests", options.tests) if path not in too_slow]
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    flags = ["-qq", "--tb=no", "--assert=plain", "-pno:cacheprovider"]
    if status := pytest.main([*tests, *flags], [MutationRun(mutants, journal, options.patience)]):
        sys.exit(status)


def _options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=MUTATED, help="patterns under src/fetometry")
    parser.add_argument("--tests", nargs="+", default=TESTS, help="patterns under tests")
    parser.add_argument("--journal", type=Path, default=ROOT / ".mutants.jsonl")
    parser.add_argument(
        "--patience", type=float, default=math.inf, help="seconds of tests for one mutant"
    )
    return parser.parse_args()


def main():
    options = _options()
    files = _matching(SOURCE, options.files)
    mutants = {(each.file, each.label): each for path in files for each in mutants_of(path)}
    if not mutants:
        sys.exit(f"There is nothing to change in {' '.join(options.files)}, under {SOURCE}.")
    explained = _explanations(files)
    journal = Journal(options.journal.resolve())

    def unexplained():
        alive = {key: mutant for key, mutant in mutants.items() if not journal.is_killed(mutant)}
        return [mutant for key, mutant in alive.items() if key not in explained]

    explained_but_new = [
        mutant for key, mutant in mutants.items() if key in explained and mutant not in journal
    ]
    if to_try := unexplained() + explained_but_new:
        _try(to_try, journal, options)

    survivors = unexplained()
    for mutant in survivors:
        print(f"Unexplained: {mutant}")
    outdated = [key for key in explained if key not in mutants or journal.is_killed(mutants[key])]
    for file, label in outdated:
        print(f"Explained, but gone or killed: {file} {label}")
    killed = sum(map(journal.is_killed, mutants.values()))
    kinds = Counter(kind for key, kind in explained.items() if key not in outdated)
    print(f"Killed: {killed} of {len(mutants)} ({killed / len(mutants):.1%})")
    print(f"Explained: {kinds.total()}", *(f"{n} {kind}" for kind, n in kinds.items()), sep=", ")
    print(f"Unexplained: {len(survivors)}")
    return 1 if survivors or outdated else 0


if __name__ == "__main__":
    sys.exit(main())
