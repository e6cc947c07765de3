"""The key that keeps an exam's ID from being traced."""

import pytest

from fetometry import UsageError
from fetometry.exams import pseudonyms


def test_a_key_is_made_once_in_a_new_folder_and_is_the_same_in_every_run(tmp_path):
    folder = tmp_path / "config" / "fetometry"
    first = pseudonyms._key(None, str(folder))
    pseudonyms._key.cache_clear()
    assert pseudonyms._key(None, str(folder)) == first
    assert [path.name for path in folder.iterdir()] == ["pseudonym.key"]
    assert len(pseudonyms.pseudonym(first, "exam")) == 10


def test_a_key_that_could_be_guessed_is_refused():
    assert pseudonyms._key("x" * 16, "config")
    with pytest.raises(UsageError, match="16 characters"):
        pseudonyms._key("x" * 15, "config")
