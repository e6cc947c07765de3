"""`help()` is enough to use the public API, and its examples are true."""

import dataclasses
import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import fetometry
from fetometry.demo.simulated_exam import write_simulated_exam

PACKAGES = ("fetometry", "fetometry.obstetrics", "fetometry.engines.invariant")
ALSO_IN_THE_MANUAL = (
    ("fetometry.reports.html", "html_report"),
    ("fetometry.reports.sr", "structured_report"),
)
PUBLIC = {
    f"{module}.{name}": getattr(import_module(module), name)
    for module, name in (
        *((package, name) for package in PACKAGES for name in import_module(package).__all__),
        *ALSO_IN_THE_MANUAL,
    )
}
FUNCTIONS = {name: thing for name, thing in PUBLIC.items() if inspect.isfunction(thing)}
CLASSES = {name: thing for name, thing in PUBLIC.items() if inspect.isclass(thing)}
WITH_EXAMPLES = PUBLIC | {name: import_module(name) for name in PACKAGES[:2]}


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_every_public_name_has_an_example_that_is_true(name, scans, labels):
    """Examples may use `fetometry` itself, and the files that the manual's examples do."""
    text = WITH_EXAMPLES[name].__doc__ or ""
    if "fetometry-demo" in text:
        write_simulated_exam(Path("fetometry-demo/scans"))
    if '"labels"' in text:
        Path("labels").symlink_to(labels)
    example = doctest.DocTestParser().get_doctest(text, {"fetometry": fetometry}, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.DocTestRunner(optionflags=flags).run(example)
    assert outcome.attempted > 0
    assert outcome.failed == 0


def is_explained(name, text):
    return re.search(rf"^ +(\w+, )*{name}(, \w+)*:", text, re.MULTILINE) is not None


def fields_of(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return getattr(kind, "__struct_fields__", ())


@pytest.mark.parametrize("name", CLASSES)
def test_every_field_and_method_is_explained(name):
    """`help()` does not show the text under a field, so its class must explain it."""
    kind = CLASSES[name]
    fields = [field for field in fields_of(kind) if not field.startswith("_")]
    assert [field for field in fields if not is_explained(field, inspect.getdoc(kind))] == []
    methods = {
        attribute: member
        for attribute, member in vars(kind).items()
        if inspect.isfunction(member) or isinstance(member, property | classmethod)
    }
    public = [attribute for attribute in methods if not attribute.startswith("_")]
    assert [attribute for attribute in public if not methods[attribute].__doc__] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_argument_is_named_and_explained_and_so_is_the_result(name):
    text = inspect.getdoc(FUNCTIONS[name])
    for argument in inspect.signature(FUNCTIONS[name]).parameters.values():
        assert argument.kind != argument.VAR_KEYWORD
        assert is_explained(argument.name, text), argument
    assert re.search(r"^(Returns|Yields):", text, re.MULTILINE)
