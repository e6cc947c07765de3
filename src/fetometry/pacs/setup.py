"""How a node is set up. How it measures and assesses is in `Options`, as for every service."""

from dataclasses import dataclass
from pathlib import Path

from fetometry.pacs.peers import Archive, Caller, Tls


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeSetup:
    spool: Path
    archive: Archive
    title: str
    host: str
    port: int
    callers: tuple[Caller, ...]
    """With none, everybody may call."""
    tls: Tls | None
    quiet_s: float
    """A study is reported once nothing of it has come for this long."""
    keep_s: float
    cap_bytes: float
    with_picture: bool
    with_pdf: bool = False
    keeps_copies: bool = False
    """Whether images under new UIDs are always a new study, and never a correction."""
    archive_timeout_s: float
    """How long the archive may take over each step."""
    stall_s: float
    """How long a caller may be silent before its request, or in the middle of an object."""
    idle_s: float
    """How long a caller may be silent between two objects."""
