"""Small changes to a function: those of mutmut, and the removal of each check."""

import gc
import hashlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType

import libcst as cst
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider
from mutmut.mutation.mutators import mutation_operators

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


@dataclass(frozen=True)
class Mutant:
    name: str
    """It stays the same for as long as the function does."""
    path: Path
    module: cst.Module
    owner: cst.ClassDef | None
    function: cst.FunctionDef
    original: cst.CSTNode
    changed: cst.CSTNode
    lines: range
    statement_lines: range

    def __str__(self):
        before, after = map(self._one_line, (self.original, self.changed))
        place = f"{self.path.parent.name}/{self.path.name}:{self.lines.start}"
        return f"{place} {self.function.name.value}: {before}  ->  {after}"

    def _one_line(self, node):
        if isinstance(node, cst.If):
            return f"if {self._one_line(node.test)}"
        return " ".join(self.module.code_for_node(node).split())

    def replacement(self):
        """The function's changed code, for its `__code__`."""
        changed = self.function.deep_replace(self.original, self.changed)
        if self.owner:
            changed = self.owner.with_changes(body=cst.IndentedBlock([changed]))
        code = compile(self.module.code_for_node(changed), self.path, "exec")
        for name in self.qualified_name.split("."):
            inner = (each for each in code.co_consts if isinstance(each, CodeType))
            code = next(each for each in inner if each.co_name == name)
        return code

    @property
    def qualified_name(self):
        return ".".join(node.name.value for node in (self.owner, self.function) if node)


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


def mutants_of(path):
    wrapper = MetadataWrapper(cst.parse_module(path.read_text("utf-8")))
    module = wrapper.module
    positions, parents = wrapper.resolve(PositionProvider), wrapper.resolve(ParentNodeProvider)

    def lines(node):
        if isinstance(node, cst.If):
            node = node.test
        return range(positions[node].start.line, positions[node].end.line + 1)

    def statement(node):
        return node if isinstance(node, cst.BaseStatement) else statement(parents[node])

    counts = Counter()
    for owner, function in _functions(module):
        digest = hashlib.sha256(module.code_for_node(function).encode()).hexdigest()[:8]
        label = f"{path.parent.name}.{path.stem}.{function.name.value}-{digest}"
        for node in _nodes_under(function.body):
            for kind, operator in _OPERATORS:
                for changed in operator(node) if isinstance(node, kind) else ():
                    counts[label] += 1
                    name = f"{label}-{counts[label]}"
                    spans = lines(node), lines(statement(node))
                    yield Mutant(name, path, module, owner, function, node, changed, *spans)
