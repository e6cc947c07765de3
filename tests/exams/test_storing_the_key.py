"""The key of the pseudonyms is stored wherever there is a folder for it."""

import os
from unittest.mock import Mock

import pytest

from fetometry.exams import pseudonyms


@pytest.mark.parametrize("has_links", [True, False])
def test_the_key_is_kept_in_a_folder_that_is_there_already(tmp_path, monkeypatch, has_links):
    if not has_links:
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))
    first = pseudonyms._key(None, str(tmp_path))
    pseudonyms._key.cache_clear()
    assert pseudonyms._key(None, str(tmp_path)) == first
