"""A pytest plugin for `make mutate`, which runs the tests once for every mutant.

It leaves out the tests that load a model, start a program or draw many examples, and tries a mutant
only on the tests of its own part of the product.
"""

import os
import subprocess

import pytest
from hypothesis import is_hypothesis_test

from fetometry.engines import model_files

_ALSO_TRIED_ON = {
    "exams": ("sources",),
    "reports": ("exams",),
    "services": ("exams", "sources"),
    "sources": ("exams", "cohorts"),
}


def pytest_collection_modifyitems(items):
    mutant = os.environ.get("MUTANT_UNDER_TEST", "")
    if mutant.startswith("fetometry."):
        package = mutant.split(".")[1]
        folders = package, *_ALSO_TRIED_ON.get(package, ())
        own = [item for item in items if item.path.parent.name in folders]
        items[:] = own or items
    items[:] = [item for item in items if not is_hypothesis_test(item.obj)]


def _skip(*_, **__):
    pytest.skip("too slow to run for every mutant")


@pytest.fixture(autouse=True)
def _only_quick(monkeypatch):
    monkeypatch.setattr(subprocess.Popen, "__init__", _skip)
    monkeypatch.setattr(model_files, "model_id", _skip)
