"""What a worker is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fetometry.settings import Settings

if TYPE_CHECKING:
    from fetometry.measuring.scaling import GivenScale

DEFAULT_TIMEOUT_S = 30.0
HEARTBEAT = None
"""The reply by which a worker shows that it is still getting frames from a long file."""


@dataclass(frozen=True, slots=True)
class Job:
    """What is the same for every file of a run."""

    settings: Settings
    overlays: Path | None = None
    overlay_video: bool = False
    decisions: Path | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S
    """How long a decoder may go without giving a frame."""
    is_background: bool = False
    """Whether workers should yield the processor to someone who is waiting on a page."""
    keeps_origins: bool = True
    """Whether results come back with their origins, which name the patient."""


@dataclass(frozen=True, slots=True)
class Task:
    source: str
    path: str
    """Absolute, since a worker may run elsewhere."""
    scale: "GivenScale"
