"""Habits that make code dense, and that no linter of ours forbids."""

import ast
import re
from collections import defaultdict

import pytest

from tests.support import ROOT

SOURCE = ROOT / "src"
TRUTH_FUNCTIONS = ("bool", "any", "all", "isinstance")


@pytest.fixture(scope="module")
def nodes():
    """Every node of the source, with its place."""
    return [
        (f"{path.relative_to(SOURCE)}:{getattr(node, 'lineno', 0)}", node)
        for path in sorted(SOURCE.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
    ]


def is_text(node):
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and re.search(r"\w", node.value) is not None
    return isinstance(node, ast.JoinedStr)


def is_sequence(node):
    is_string = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_string or isinstance(node, ast.JoinedStr | ast.List | ast.Tuple)


def is_truth(node):
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in TRUTH_FUNCTIONS
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    if isinstance(node, ast.Name | ast.Attribute):
        return re.search(r"(^|\.)(is|has|are)_\w+$", ast.unparse(node)) is not None
    return isinstance(node, ast.Compare | ast.BoolOp)


def is_switched_by_multiplying(node):
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    return any(
        is_text(one) or (is_sequence(one) and is_truth(other))
        for one, other in ((node.left, node.right), (node.right, node.left))
    )


def uses_id(node):
    """Called, or passed as a key."""
    if not isinstance(node, ast.Call):
        return False
    keys = [keyword.value for keyword in node.keywords if keyword.arg == "key"]
    mapped = node.args[:1] if ast.unparse(node.func) == "map" else []
    return any(
        isinstance(each, ast.Name) and each.id == "id" for each in (node.func, *keys, *mapped)
    )


def is_chained_conditional(node):
    return isinstance(node, ast.IfExp) and any(
        isinstance(branch, ast.IfExp) for branch in (node.body, node.orelse)
    )


@pytest.mark.parametrize(
    ("is_dense", "example"),
    [
        (is_switched_by_multiplying, '" One may be a humerus." * plane.looks_alike'),
        (is_switched_by_multiplying, "(root.name,) * (len(folders) == 1)"),
        (uses_id, "map(id, scans)"),
        (is_chained_conditional, '"mm" if mm else "px" if px else ""'),
    ],
)
def test_the_source_is_free_of(is_dense, example, nodes):
    assert is_dense(ast.parse(example, mode="eval").body)
    assert [place for place, node in nodes if is_dense(node)] == []


def test_no_class_name_is_defined_twice(nodes):
    places = defaultdict(list)
    for place, node in nodes:
        if isinstance(node, ast.ClassDef):
            places[node.name.lstrip("_")].append(place)
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
