"""How long to wait before something that failed is tried again."""

_FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 30.0
_GROWTH = 1.5
_MOST_STEPS = 20  # By then the pause is at its longest, and a higher power could overflow.


def pause_after_s(failures: int) -> float:
    """After so many failures in a row."""
    return min(_LONGEST_PAUSE_S, _FIRST_PAUSE_S * _GROWTH ** min(failures - 1, _MOST_STEPS))
