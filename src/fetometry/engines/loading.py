"""Engines by name, loaded once."""

import threading
from functools import lru_cache
from pathlib import Path

from fetometry.engines.model_files import SHIPPED, engine_of, reading_model
from fetometry.engines.protocol import Engine
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import EngineName

_lock = threading.Lock()


def load_engine(
    name: EngineName | None = None, model: Path | None = None, radius_px: float | None = None
) -> Engine:
    """The named engine, or the model's own, or the default."""
    stamp = None
    if model is not None:
        with reading_model(model):
            stamp = model.stat().st_mtime_ns, model.stat().st_ino
    with _lock:
        return _load(name, model, radius_px, stamp)


@lru_cache(maxsize=8)
def _load(
    name: EngineName | None, model: Path | None, radius_px: float | None, _stamp: object
) -> Engine:
    owner = engine_of(model) if model else name or EngineName.NET
    if owner != EngineName.NET and name not in (None, owner):
        raise UsageError(f"{model} is a model for --engine {owner}, not {name}.")
    name = name or owner
    if radius_px is not None and name != EngineName.INVARIANT:
        raise UsageError("--radius-px applies only to --engine invariant.")
    if name == EngineName.CPBT:
        from fetometry.engines.cpbt.engine import CpbtEngine

        return CpbtEngine(model or SHIPPED / "cpbt.npz")
    if name == EngineName.INVARIANT:
        from fetometry.engines.invariant.engine import InvariantEngine

        return InvariantEngine(model or SHIPPED / "invariant.npz", radius_px)
    from fetometry.engines.net.engine import NetEngine

    return NetEngine(model or SHIPPED / "net.onnx")
