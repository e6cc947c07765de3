"""Try the mutants that have no verdict yet, and list the survivors."""

import argparse
import json
import math
import os
from pathlib import Path

import pytest

from tests.mutation.plugin import SURVIVED, MutationRun

ROOT = Path(__file__).parents[2]
MUTATED = [
    "cohorts/contradictions.py",
    "cohorts/dating.py",
    "cohorts/identities.py",
    "cohorts/linking.py",
    "exams/*.py",
    "obstetrics/restriction.py",
    "pacs/documents.py",
    "pacs/reporting.py",
    "pacs/sending.py",
    "pacs/spool/outbox.py",
    "pacs/versions.py",
    "reports/identity.py",
    "reports/sr*.py",
    "services/gathering.py",
    "sources/dicom.py",
    "sources/records.py",
    "sources/typed.py",
]
TESTS = [
    "cohorts/test_cohort.py",
    "cohorts/test_doubts.py",
    "cohorts/test_edges_*.py",
    "cohorts/test_limits_*.py",
    "cohorts/test_linking.py",
    "cohorts/test_shared_studies.py",
    "exams",
    "obstetrics/test_obstetrics.py",
    "pacs/step_by_step",
    "reports/test_identity.py",
    "reports/test_reports.py",
    "reports/test_sr_*.py",
    "sources/test_limits_*.py",
    "sources/test_scanners_reports.py",
    "sources/test_screens.py",
]


def _matching(folder, patterns):
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=MUTATED, help="patterns under src/fetometry")
    parser.add_argument("--tests", nargs="+", default=TESTS, help="patterns under tests")
    parser.add_argument("--journal", type=Path, default=ROOT / ".mutants.jsonl")
    parser.add_argument("--again", action="store_true", help="try the survivors again")
    parser.add_argument("--cpu-seconds", type=float, default=math.inf, help="stop after this long")
    options = parser.parse_args()

    paths = _matching(ROOT / "src/fetometry", options.files)
    run = MutationRun(paths, options.journal.resolve(), options.cpu_seconds)
    if options.again:
        for mutant in run.mutants:
            if run.verdicts.get(mutant.name) == SURVIVED:
                del run.verdicts[mutant.name]
        run.journal.write_text("".join(f"{json.dumps(each)}\n" for each in run.verdicts.items()))

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    tests = map(str, _matching(ROOT / "tests", options.tests))
    pytest.main([*tests, "-qq", "--tb=no", "--assert=plain", "-pno:cacheprovider"], [run])

    tried = [mutant for mutant in run.mutants if mutant.name in run.verdicts]
    survivors = [mutant for mutant in tried if run.verdicts[mutant.name] == SURVIVED]
    print(*survivors, sep="\n")
    print(f"Tried {len(tried)} of {len(run.mutants)}, and killed {len(tried) - len(survivors)}.")


if __name__ == "__main__":
    main()
