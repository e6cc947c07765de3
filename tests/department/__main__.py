"""python -m tests.department [PREGNANCIES]: the share of answers right, withheld and wrong."""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from fetometry.reports.sheets import markdown_table
from tests.department.judging import PREGNANCIES, Outcome, verdicts

_WITHOUT_SLIPS = 10
"""One department in so many makes none."""
_EXAMPLES, _SHOWN_EVERY = 3, 10_000


def shares(pregnancies, counts):
    rows = [
        [
            name,
            f"{tally['all']:,}",
            *(f"{tally[each] / tally['all']:.2%} ({tally[each]:,})" for each in Outcome),
            f"{tally['hidden']:,} of {tally['small']:,}",
        ]
        for name, tally in sorted(counts.items())
    ]
    return markdown_table([f"{pregnancies:,} pregnancies", "Answers", *Outcome, "Hidden"], rows)


def main(pregnancies):
    counts, failures = defaultdict(Counter), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(pregnancies // PREGNANCIES):
            if seed and seed * PREGNANCIES % _SHOWN_EVERY == 0:
                print(shares(seed * PREGNANCIES, counts), file=sys.stderr)
            for verdict in verdicts(seed, Path(folder), has_slips=seed % _WITHOUT_SLIPS > 0):
                tally = counts["With slips" if verdict.slips else "With none"]
                tally.update([verdict.outcome, "all"])
                tally["small"] += verdict.is_small
                tally["hidden"] += verdict.is_hidden
                if verdict.is_hidden or verdict.outcome in (Outcome.WRONG, Outcome.UNEXPLAINED):
                    kind = "hidden" if verdict.is_hidden else verdict.outcome
                    failures[kind, verdict.slips].append(verdict.where)
    for (kind, slips), places in sorted(failures.items(), key=lambda item: -len(item[1])):
        print(f"{len(places)} {kind}: {'; '.join(slips)}. {' | '.join(places[:_EXAMPLES])}")
    print(shares(pregnancies, counts))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
