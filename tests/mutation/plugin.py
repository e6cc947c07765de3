"""Runs the quick tests once, and then forks that warm process for each mutant.

A mutant is tried only on the tests that reach its line, and only until one fails.
"""

import gc
import json
import math
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol
from hypothesis import is_hypothesis_test

from fetometry.engines import model_files
from tests.mutation.mutants import loaded_functions, mutants_of

SURVIVED, ENDLESS = "survived", "endless"
_QUICK_CPU_S = 0.03
"""A slower test is tried only on the mutants of its own package, or as follows."""
_ALSO_TESTED_IN = {"reports": "exams", "services": "sources", "exams": "sources"}
_MOST_TIMES_AS_LONG = 3
"""A mutant whose tests take longer than this is in an endless loop."""
_WALL_LIMIT_S = 300
_MEMORY_LIMIT_BYTES = 6 * 2**30


def _skip(*_, **__):
    pytest.skip("too slow to run for every mutant")


def _outcomes(test, next_test):
    return {report.outcome for report in runtestprotocol(test, log=False, nextitem=next_test)}


def _with_next(tests):
    return zip(tests, [*tests[1:], None], strict=True)


def _module_of(mutant_name):
    return mutant_name.rpartition(".")[0]


def _cpu_s():
    return sum(os.times()[:4])


class MutationRun:
    def __init__(self, paths, journal, cpu_s):
        self.mutants = [mutant for path in paths for mutant in mutants_of(path)]
        self.files = set(map(str, paths))
        self.journal = journal
        """Each mutant's name with its verdict: the test that killed it, or one of the two above."""
        self.cpu_s = cpu_s
        self.verdicts = {}
        if journal.exists():
            self.verdicts = dict(map(json.loads, journal.read_text().splitlines()))
        self.tests_by_line = defaultdict(set)
        self.cpu_s_by_test = {}
        self.kills = defaultdict(Counter)
        """By module, how many of its mutants each test has killed."""
        for name, verdict in self.verdicts.items():
            self.kills[_module_of(name)][verdict] += 1

    @pytest.fixture(autouse=True)
    def _only_quick(self, monkeypatch):
        monkeypatch.setattr(subprocess.Popen, "__init__", _skip)
        monkeypatch.setattr(model_files, "model_id", _skip)

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("The tests could not be collected.", 1)
        self._survey([test for test in session.items if not is_hypothesis_test(test.obj)])
        self.functions = loaded_functions()
        gc.collect()
        gc.freeze()
        for mutant in self.mutants:
            if mutant.name not in self.verdicts and _cpu_s() < self.cpu_s:
                self._record(mutant, self._verdict(mutant, session.config))
        return True

    def _survey(self, tests):
        """Find which lines each test reaches, and how long it takes."""
        reached = set()

        def trace(frame, *_):
            if frame.f_code.co_filename not in self.files:
                return None
            reached.add((frame.f_code.co_filename, frame.f_lineno))
            return trace

        threading.settrace(trace)
        sys.settrace(trace)
        for test, next_test in _with_next(tests):
            reached.clear()
            start = time.process_time()
            outcomes = _outcomes(test, next_test)
            self.cpu_s_by_test[test] = time.process_time() - start
            if "failed" in outcomes:
                print(f"Left out, as it fails without a mutant: {test.nodeid}")
            for line in tuple(reached) if outcomes == {"passed"} else ():
                self.tests_by_line[line].add(test)
        sys.settrace(None)
        threading.settrace(None)

    def _tests_for(self, mutant):
        """The likeliest killers first, and then the quickest."""

        def reaching(lines):
            return {test for n in lines for test in self.tests_by_line[str(mutant.path), n]}

        def is_own(test):
            package = mutant.path.relative_to(test.config.rootpath / "src/fetometry").parts[0]
            folder = test.path.relative_to(test.config.rootpath / "tests").parts[0]
            return folder in (package, _ALSO_TESTED_IN.get(package))

        tests = reaching(mutant.lines) or reaching(mutant.statement_lines)
        quick = [test for test in tests if is_own(test) or self.cpu_s_by_test[test] < _QUICK_CPU_S]
        kills = self.kills[_module_of(mutant.name)]
        return sorted(
            quick or tests, key=lambda test: self.cpu_s_by_test[test] / (1 + 9 * kills[test.nodeid])
        )

    def _verdict(self, mutant, config):
        tests = self._tests_for(mutant)
        if not tests:
            return SURVIVED
        function = self.functions[str(mutant.path), mutant.qualified_name]
        code = mutant.replacement()
        usual_cpu_s = sum(self.cpu_s_by_test[test] for test in tests)
        with tempfile.TemporaryDirectory() as folder:
            verdict = Path(folder, "verdict")
            verdict.write_text(ENDLESS)
            child = os.fork()
            if not child:
                try:
                    _limit_this_process(math.ceil(_MOST_TIMES_AS_LONG * usual_cpu_s) + 1)
                    config._tmp_path_factory._basetemp = Path(folder)
                    function.__code__ = code
                    _forget_cached_answers(function)
                    verdict.write_text(_first_failure(tests))
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            return verdict.read_text()

    def _record(self, mutant, verdict):
        self.verdicts[mutant.name] = verdict
        self.kills[_module_of(mutant.name)][verdict] += 1
        with self.journal.open("a") as journal:
            print(json.dumps([mutant.name, verdict]), file=journal)


def _limit_this_process(cpu_s):
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT_BYTES, _MEMORY_LIMIT_BYTES))
    signal.alarm(_WALL_LIMIT_S)


def _forget_cached_answers(function):
    for value in function.__globals__.values():
        if hasattr(type(value), "cache_clear"):
            value.cache_clear()


def _first_failure(tests):
    for test, next_test in _with_next(tests):
        if "failed" in _outcomes(test, next_test):
            return test.nodeid
    return SURVIVED
