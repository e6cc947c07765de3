"""python -m tests.department [PREGNANCIES [FIRST_SEED]]: the share right, withheld and wrong.

A department has 25 pregnancies and one seed. The rules were made on the seeds below `FRESH_SEED`.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from fetometry.reports.sheets import markdown_table
from tests.department.judging import PREGNANCIES, Outcome, verdicts

FRESH_SEED = 2_000_000
_WITHOUT_SLIPS = 10
"""One department in so many makes none."""
_EXAMPLES = 3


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


def main(pregnancies=100_000, first_seed=FRESH_SEED):
    counts, failures, causes = defaultdict(Counter), defaultdict(list), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + pregnancies // PREGNANCIES):
            for verdict in verdicts(seed, Path(folder), has_slips=seed % _WITHOUT_SLIPS > 0):
                tally = counts["With slips" if verdict.slips else "With none"]
                tally.update([verdict.outcome, "all"])
                tally["small"] += verdict.is_small
                tally["hidden"] += verdict.is_hidden
                causes[verdict.why] += 1
                if verdict.is_hidden or verdict.outcome in (Outcome.WRONG, Outcome.UNEXPLAINED):
                    kind = f"hidden and {verdict.outcome}" if verdict.is_hidden else verdict.outcome
                    failures[kind, verdict.slips].append(verdict.where)
    for (kind, slips), places in sorted(failures.items(), key=lambda item: -len(item[1])):
        print(f"{len(places)} {kind}: {'; '.join(slips)}. {' | '.join(places[:_EXAMPLES])}")
    print("Withheld as", ", ".join(f"{why} {n:,}" for why, n in causes.most_common() if why))
    print(shares(pregnancies, counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
