import pytest

from tests.review.start.support import start_page


@pytest.fixture
def session(monkeypatch):
    with start_page(monkeypatch) as running:
        yield running
