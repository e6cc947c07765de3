"""`help()` is enough to use the public API, and its examples are true."""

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


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_argument_is_named_and_explained_and_so_is_the_result(name):
    text = inspect.getdoc(FUNCTIONS[name])
    for argument in inspect.signature(FUNCTIONS[name]).parameters.values():
        assert argument.kind != argument.VAR_KEYWORD
        assert re.search(rf"^ +(\w+, )*{argument.name}(, \w+)*:", text, re.MULTILINE), argument
    assert re.search(r"^(Returns|Yields):", text, re.MULTILINE)
