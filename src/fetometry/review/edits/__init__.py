"""What the page can ask to have changed, and what follows. Only `history.py` saves anything."""

from fetometry.review.edits.changes import NothingFound

__all__ = ["NothingFound"]
