"""What a test does in the mutated files, and so which mutants it could notice.

It cannot notice `if False` unless that condition was true, or `<=` for `<` unless the two sides
were equal. So conditions and comparisons are watched, as well as lines.
"""

import ast
import builtins
import sys
import threading
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from tests.mutation.mutants import Event, Outcome, code_named

_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


class _Probes(ast.NodeTransformer):
    """Passes each condition, and each side of an ordering, through a method of the survey."""

    def __init__(self, file):
        self.file = file

    def _place(self, node):
        return self.file, node.end_lineno, node.end_col_offset

    def _through(self, method, node, *more):
        function = ast.Attribute(ast.Name("_survey", ast.Load()), method, ast.Load())
        places = [ast.Constant(place) for place in (self._place(node), *more)]
        return ast.copy_location(ast.Call(function, [node, *places], []), node)

    def visit_If(self, node):
        node.test = self._through("condition", self.generic_visit(node).test)
        return node

    visit_IfExp = visit_If

    def visit_comprehension(self, node):
        node.ifs = [self._through("condition", test) for test in self.generic_visit(node).ifs]
        return node

    def visit_Compare(self, node):
        self.generic_visit(node)
        if any(isinstance(operator, _ORDERINGS) for operator in node.ops):
            pairs = list(pairwise([node.left, *node.comparators]))
            node.left = self._through("side", node.left)
            node.comparators = [self._through("side", b, self._place(a)) for a, b in pairs]
        return node


class Survey:
    def __init__(self, files):
        self.files = files
        self.events = set()
        self._sides = {}

    def condition(self, value, place):
        self.events.add(Event(*place, Outcome.TRUE if value else Outcome.FALSE))
        return value

    def side(self, value, place, left_place=None):
        self._sides[place] = value
        if left_place and np.any(self._sides[left_place] == value):
            self.events.add(Event(*place, Outcome.EQUAL))
        return value

    def _trace(self, frame, *_):
        if frame.f_code.co_filename not in self.files:
            return None
        self.events.add((frame.f_code.co_filename, frame.f_lineno))
        return self._trace

    def _with_probes(self, file):
        tree = _Probes(file).visit(ast.parse(Path(file).read_bytes()))
        return compile(ast.fix_missing_locations(tree), file, "exec")

    @contextmanager
    def watching(self, functions):
        """Meanwhile, `events` gains each `Event` in these functions, and each file and line."""
        modules = {file: self._with_probes(file) for file in self.files}
        originals = {function: function.__code__ for function in functions}
        for function, code in originals.items():
            function.__code__ = code_named(modules[code.co_filename], code.co_qualname)
        builtins._survey = self
        threading.settrace(self._trace)
        sys.settrace(self._trace)
        try:
            yield
        finally:
            sys.settrace(None)
            threading.settrace(None)
            for function, code in originals.items():
                function.__code__ = code
