"""Why each survivor needs no test, as `explained.toml` says."""

import tomllib
from pathlib import Path

EXPLAINED = Path(__file__).with_name("explained.toml")
KINDS = ("equivalent", "shortcut", "tie", "cosmetic")


def kinds_of_explained():
    """By each explained mutant's file and label."""
    kinds = {}
    for file, entries in tomllib.loads(EXPLAINED.read_text("utf-8")).items():
        for entry in entries:
            given = [kind for kind in KINDS if entry.get(kind)]
            if len(given) != 1:
                raise ValueError(f"{entry['mutants']} should have one reason, of {KINDS}.")
            kinds |= {(file, label): given[0] for label in entry["mutants"]}
    return kinds
