"""Model files and their manifests. The classical engines' are plain arrays in an .npz archive."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import EngineName

_FORMATS = (1, 2, 3)
"""Format 1 has no checksum. Format 3 adds parts that a reader of format 2 would overlook."""
_ARRAYS_FORMAT = 3
SHIPPED = Path(__file__).parents[1] / "models"
ADAPTED_ID_START = f"{EngineName.NET}-adapted"
"""A record keeps only its model's ID, so that tells whether the model was adapted to a site."""
Manifest = dict[str, Any]


def is_adapted(model_id: str) -> bool:
    return model_id.startswith(ADAPTED_ID_START)


def model_id(engine: EngineName, content: bytes) -> str:
    return f"{engine}-{hashlib.sha256(content).hexdigest()[:12]}"


def new_manifest(engine: EngineName, **settings: object) -> Manifest:
    return {"format": _ARRAYS_FORMAT, "engine": engine, **settings}


def checked_manifest(text: str, path: Path, engine: EngineName | None) -> Manifest:
    manifest: Manifest = json.loads(text)
    if manifest["format"] not in _FORMATS:
        raise UsageError(f"{path} has model format {manifest['format']}. Update fetometry.")
    if engine not in (None, manifest["engine"]):
        raise UsageError(f"{path} is a model for --engine {manifest['engine']}, not {engine}.")
    return manifest


@contextmanager
def reading_model(path: Path) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except OSError as error:
        raise UsageError(f"Cannot read the model {path}: {error.strerror}.") from error
    except Exception as error:
        raise UsageError(f"{path} is damaged, or not a model from `fetometry train`.") from error


def _checksum(arrays: Mapping[str, Any]) -> str:
    content = b"".join(np.asarray(arrays[name]).tobytes() for name in sorted(arrays))
    return hashlib.sha256(content).hexdigest()


def save_arrays(path: Path, manifest: Manifest, arrays: Mapping[str, Any]) -> None:
    manifest = manifest | {"sha256": _checksum(arrays)}
    with path.open("wb") as file:
        np.savez_compressed(file, manifest=json.dumps(manifest), **arrays)


def load_arrays(path: Path, engine: EngineName | None) -> tuple[Manifest, dict[str, np.ndarray]]:
    with reading_model(path), np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
        manifest = checked_manifest(str(arrays.pop("manifest")), path, engine)
        if manifest["format"] > 1 and manifest["sha256"] != _checksum(arrays):
            raise ValueError("wrong checksum")
        return manifest, arrays


def engine_of(path: Path) -> EngineName:
    from zipfile import is_zipfile

    if not is_zipfile(path):
        return EngineName.NET
    manifest, _ = load_arrays(path, None)
    return EngineName(manifest["engine"])
