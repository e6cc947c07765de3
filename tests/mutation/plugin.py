"""Runs the quick tests once, and then forks that warm process for each mutant.

A mutant is tried only on the tests that could notice it, the likeliest first, until one fails.
"""

import gc
import os
import resource
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from importlib import import_module
from itertools import accumulate
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol
from hypothesis import is_hypothesis_test

from fetometry.engines import model_files
from tests.mutation.journal import ENDLESS, SURVIVED
from tests.mutation.mutants import loaded_functions
from tests.mutation.survey import Survey

_QUICK_CPU_S = 0.03
"""A slower test is tried only on the mutants of its own package, or as follows."""
_ALSO_TESTED_IN = {"reports": "exams", "services": "sources", "exams": "sources"}
_MOST_TIMES_AS_LONG = 3
_SPARE_CPU_S = 1
"""A test that takes so much longer with a mutant is in an endless loop."""
_SPARE_WALL_S = 60
_MEMORY_LIMIT_BYTES = 6 * 2**30


def _skip(*_, **__):
    pytest.skip("too slow to run for every mutant")


def _outcomes(test, next_test):
    test.repr_failure = repr  # pytest's own account of a failure takes longer than most tests.
    return {report.outcome for report in runtestprotocol(test, log=False, nextitem=next_test)}


def _with_next(tests):
    return zip(tests, [*tests[1:], None], strict=True)


def _caches_in(module, defined_under):
    cached = (value for value in vars(module).values() if hasattr(type(value), "cache_clear"))
    return [function for function in cached if function.__module__.startswith(defined_under)]


def _is_own(test, mutant):
    package, _, _ = mutant.file.partition("/")
    _, folder, *_ = test.nodeid.split("/")
    return folder in (package, _ALSO_TESTED_IN.get(package))


class MutationRun:
    def __init__(self, mutants, journal, patience_s):
        self.mutants = mutants
        self.journal = journal
        self.patience_s = patience_s
        self.tests_by_event = defaultdict(set)
        self.cpu_s_by_test = {}
        self.interest = defaultdict(Counter)
        """By function, how much each test does there that few others do."""

    @pytest.fixture(autouse=True)
    def _only_quick(self, monkeypatch):
        monkeypatch.setattr(subprocess.Popen, "__init__", _skip)
        monkeypatch.setattr(model_files, "model_id", _skip)

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("The tests could not be collected.", 1)
        modules = [import_module(name) for name in {m.module_name for m in self.mutants}]
        self.caches = [cache for each in modules for cache in _caches_in(each, each.__name__)]
        for module in {test.module for test in session.items}:
            self.caches += _caches_in(module, "tests.")
        loaded = loaded_functions()
        self.functions = {m.name: loaded[str(m.path), m.qualified_name] for m in self.mutants}
        self._survey([test for test in session.items if not is_hypothesis_test(test.obj)])
        self._weigh_interest()
        gc.collect()
        gc.freeze()
        for mutant in self.mutants:
            self.journal.record(mutant, self._verdict(mutant, session.config))
        return True

    def _forget_cached_answers(self):
        for cache in self.caches:
            cache.cache_clear()

    def _survey(self, tests):
        """Find what each test does, and how long it takes."""
        survey = Survey({str(mutant.path) for mutant in self.mutants})
        with survey.watching(set(self.functions.values())):
            for test, next_test in _with_next(tests):
                self._forget_cached_answers()
                survey.events.clear()
                start = time.process_time()
                outcomes = _outcomes(test, next_test)
                self.cpu_s_by_test[test] = time.process_time() - start
                if "failed" in outcomes:
                    print(f"Left out, as it fails without a mutant: {test.nodeid}", flush=True)
                for event in tuple(survey.events) if outcomes == {"passed"} else ():
                    self.tests_by_event[event].add(test)

    def _could_notice(self, mutant):
        def reaching(lines):
            return {test for n in lines for test in self.tests_by_event[str(mutant.path), n]}

        if mutant.telling_event:
            return self.tests_by_event[mutant.telling_event]
        return reaching(mutant.lines) or reaching(mutant.statement_lines)

    def _weigh_interest(self):
        for mutant in self.mutants:
            tests = self._could_notice(mutant)
            for test in tests:
                self.interest[mutant.function][test] += 1 / len(tests)

    def _tests_for(self, mutant):
        """Those with the best chance for their time come first."""
        in_module, in_function = self.journal.kills_near(mutant)

        def cpu_s_per_chance(test):
            kills = in_function[test.nodeid] + in_module[test.nodeid] / 10
            return self.cpu_s_by_test[test] / (self.interest[mutant.function][test] + kills)

        def is_affordable(test):
            return _is_own(test, mutant) or self.cpu_s_by_test[test] < _QUICK_CPU_S

        tests = self._could_notice(mutant)
        ranked = sorted(list(filter(is_affordable, tests)) or tests, key=cpu_s_per_chance)
        starts_s = accumulate((self.cpu_s_by_test[test] for test in ranked), initial=0)
        return [test for test, s in zip(ranked, starts_s, strict=False) if s < self.patience_s]

    def _verdict(self, mutant, config):
        tests = self._tests_for(mutant)
        if not tests:
            return SURVIVED
        code = mutant.replacement()
        with tempfile.TemporaryDirectory() as folder:
            verdict = Path(folder, "verdict")
            verdict.write_text(ENDLESS)
            child = os.fork()
            if not child:
                try:
                    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT_BYTES,) * 2)
                    config._tmp_path_factory._basetemp = Path(folder)
                    self.functions[mutant.name].__code__ = code
                    self._forget_cached_answers()
                    verdict.write_text(self._first_failure(tests))
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            return verdict.read_text()

    def _first_failure(self, tests):
        for test, next_test in _with_next(tests):
            # Either signal ends the process, and so leaves the verdict as it was.
            cpu_limit_s = _MOST_TIMES_AS_LONG * self.cpu_s_by_test[test] + _SPARE_CPU_S
            signal.setitimer(signal.ITIMER_PROF, cpu_limit_s)
            signal.setitimer(signal.ITIMER_REAL, cpu_limit_s + _SPARE_WALL_S)
            if "failed" in _outcomes(test, next_test):
                return test.nodeid
        return SURVIVED
