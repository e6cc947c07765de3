"""Small changes to a function: those of mutmut, and the removal of each check."""

import gc
import hashlib
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile
from pathlib import Path
from types import CodeType, FunctionType
from typing import NamedTuple

import libcst as cst
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider
from mutmut.mutation.mutators import mutation_operators

SOURCE = Path(__file__).parents[2] / "src/fetometry"
# Changed wording is no changed answer, and a value that is taken away nearly always crashes.
_LEFT_OUT = {
    "argument.keyword",
    "argument.removal",
    "assignment",
    "lambda",
    "string.lower",
    "string.upper",
    "string.wrap",
}


def _never(node):
    yield node.with_changes(test=cst.Name("False"))


def _always(node):
    yield node.with_changes(test=cst.Name("True"))


_OPERATORS = [
    *((kind, operator) for kind, name, operator in mutation_operators if name not in _LEFT_OUT),
    (cst.If, _never),
    (cst.CompIf, _always),
]
_ORDERINGS = (cst.LessThan, cst.LessThanEqual, cst.GreaterThan, cst.GreaterThanEqual)
_WORDS_OF_CONTEXT = 2


class Outcome(Enum):
    TRUE = auto()
    FALSE = auto()
    EQUAL = auto()
    """To what stands on its left in a comparison."""


class Event(NamedTuple):
    """What the expression that ends at this place came to."""

    file: str
    line: int
    column: int
    outcome: Outcome


@dataclass(frozen=True)
class Mutant:
    name: str
    """It stays the same for as long as the function does."""
    label: str
    """The function and the change, for people. It outlasts changes to other lines."""
    path: Path
    module: cst.Module
    owner: cst.ClassDef | None
    function: cst.FunctionDef
    original: cst.CSTNode
    changed: cst.CSTNode
    lines: range
    statement_lines: range
    telling_event: Event | None
    """Without it, the mutant does just what the original does."""

    @property
    def file(self):
        return self.path.relative_to(SOURCE).as_posix()

    @property
    def module_name(self):
        return ".".join(self.path.relative_to(SOURCE.parent).with_suffix("").parts)

    @property
    def qualified_name(self):
        return ".".join(node.name.value for node in (self.owner, self.function) if node)

    def __str__(self):
        return f"{self.file}:{self.lines.start} {self.label}"

    def replacement(self):
        """The function's changed code, for its `__code__`."""
        changed = self.function.deep_replace(self.original, self.changed)
        if self.owner:
            changed = self.owner.with_changes(body=cst.IndentedBlock([changed]))
        module = compile(self.module.code_for_node(changed), self.path, "exec")
        return code_named(module, self.qualified_name)


def code_named(code, qualified_name):
    for name in qualified_name.split("."):
        inner = (each for each in code.co_consts if isinstance(each, CodeType))
        code = next(each for each in inner if each.co_name == name)
    return code


def loaded_functions():
    """Every function in memory, by its file and qualified name, however it is decorated."""
    functions = (each for each in gc.get_objects() if type(each) is FunctionType)
    return {(each.__code__.co_filename, each.__code__.co_qualname): each for each in functions}


def _functions(module):
    for node in module.body:
        if isinstance(node, cst.FunctionDef):
            yield None, node
        elif isinstance(node, cst.ClassDef):
            yield from ((node, each) for each in node.body.body if type(each) is cst.FunctionDef)


def _nodes_under(node):
    if not isinstance(node, cst.Annotation):
        yield node
        for child in node.children:
            yield from _nodes_under(child)


def _changes_in(function):
    for node in _nodes_under(function.body):
        for kind, operator in _OPERATORS:
            if isinstance(node, kind):
                yield from ((node, changed) for changed in operator(node))


def _telling_outcome(node, changed):
    """An expression, and what it must come to if the change is to make any difference."""
    if isinstance(node, cst.If):
        return node.test, Outcome.TRUE
    if isinstance(node, cst.CompIf):
        return node.test, Outcome.FALSE
    if isinstance(node, cst.IfExp):
        is_never = isinstance(changed.test.operator, cst.And)
        return node.test, Outcome.TRUE if is_never else Outcome.FALSE
    if isinstance(node, cst.ComparisonTarget) and isinstance(node.operator, _ORDERINGS):
        return node.comparator, Outcome.EQUAL
    return None


def _same_at_start(words, other_words):
    return sum(takewhile(bool, map(str.__eq__, words, other_words)))


def _difference(before, after):
    """Such as "days {< -> <=} LIMIT"."""
    old, new = before.split(), after.split()
    first = _same_at_start(old, new)
    same_after = _same_at_start(old[first:][::-1], new[first:][::-1])
    old_end, new_end = len(old) - same_after, len(new) - same_after
    change = " ".join([*old[first:old_end], "->", *new[first:new_end]])
    left, right = old[:first][-_WORDS_OF_CONTEXT:], old[old_end:][:_WORDS_OF_CONTEXT]
    return " ".join([*left, f"{{{change}}}", *right])


class _SourceFile:
    def __init__(self, path):
        self.path = path
        text = path.read_text("utf-8")
        self.text_lines = ["", *text.splitlines()]
        wrapper = MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True)
        self.module = wrapper.module
        self.positions = wrapper.resolve(PositionProvider)
        self.parents = wrapper.resolve(ParentNodeProvider)

    def lines(self, node):
        position = self.positions[node.test if isinstance(node, cst.If) else node]
        return range(position.start.line, position.end.line + 1)

    def statement(self, node):
        return node if isinstance(node, cst.BaseStatement) else self.statement(self.parents[node])

    def telling_event(self, node, changed):
        if not (telling := _telling_outcome(node, changed)):
            return None
        expression, outcome = telling
        end = self.positions[expression].end
        column_in_bytes = len(self.text_lines[end.line][: end.column].encode())
        return Event(str(self.path), end.line, column_in_bytes, outcome)

    def change_text(self, node, changed):
        code = self.module.code_for_node
        if isinstance(node, cst.If | cst.CompIf | cst.IfExp):
            _, outcome = _telling_outcome(node, changed)
            condition = " ".join(code(node.test).split())
            return f"{'never' if outcome == Outcome.TRUE else 'always'} {condition}"
        start, end = self.positions[node].start, self.positions[node].end
        head = self.text_lines[start.line][: start.column]
        tail = self.text_lines[end.line][end.column :]
        return _difference(head + code(node) + tail, head + code(changed) + tail)


def mutants_of(path):
    source = _SourceFile(path)
    names, labels = Counter(), Counter()
    for owner, function in _functions(source.module):
        digest = hashlib.sha256(source.module.code_for_node(function).encode()).hexdigest()[:8]
        name = f"{path.parent.name}.{path.stem}.{function.name.value}-{digest}"
        for node, changed in _changes_in(function):
            label = f"{function.name.value}: {source.change_text(node, changed)}"
            names[name] += 1
            labels[label] += 1
            yield Mutant(
                name=f"{name}-{names[name]}",
                label=label if labels[label] == 1 else f"{label} #{labels[label]}",
                path=path,
                module=source.module,
                owner=owner,
                function=function,
                original=node,
                changed=changed,
                lines=source.lines(node),
                statement_lines=source.lines(source.statement(node)),
                telling_event=source.telling_event(node, changed),
            )
