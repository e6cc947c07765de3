"""The verdict on each mutant, kept between runs: the test that killed it, or one of these two."""

import json
from collections import Counter, defaultdict

SURVIVED, ENDLESS = "survived", "endless"


def _module_and_function(mutant_name):
    """It shares them with the mutants of its function's earlier versions."""
    function, _, _ = mutant_name.partition("-")
    module, _, _ = function.rpartition(".")
    return module, function


class Journal:
    def __init__(self, path):
        self._path = path
        self._verdicts = {}
        self._kills = defaultdict(Counter)
        path.touch()
        for line in path.read_text().splitlines():
            self._note(*json.loads(line))

    def _note(self, mutant_name, verdict):
        self._verdicts[mutant_name] = verdict
        for place in _module_and_function(mutant_name):
            self._kills[place][verdict] += 1

    def record(self, mutant, verdict):
        self._note(mutant.name, verdict)
        with self._path.open("a") as file:
            print(json.dumps([mutant.name, verdict]), file=file)

    def __contains__(self, mutant):
        return mutant.name in self._verdicts

    def is_killed(self, mutant):
        return self._verdicts.get(mutant.name, SURVIVED) != SURVIVED

    def kills_near(self, mutant):
        """How many mutants each test has killed in its module, and in its function."""
        return [self._kills[place] for place in _module_and_function(mutant.name)]
