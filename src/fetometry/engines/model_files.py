"""The classical engines' model files: plain arrays and a JSON manifest in one .npz archive."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.errors import UsageError
from fetometry.vocabulary import EngineName

MODEL_FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "models"
Manifest = dict[str, Any]


def model_id(engine: EngineName, content: bytes) -> str:
    return f"{engine}-{hashlib.sha256(content).hexdigest()[:12]}"


def new_manifest(engine: EngineName, **settings: object) -> Manifest:
    return {"format": MODEL_FORMAT, "engine": engine, **settings}


def checked_manifest(text: str, path: Path, engine: EngineName | None) -> Manifest:
    manifest: Manifest = json.loads(text)
    if manifest["format"] != MODEL_FORMAT:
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


def save_arrays(path: Path, manifest: Manifest, arrays: Mapping[str, Any]) -> None:
    with path.open("wb") as file:
        np.savez_compressed(file, manifest=json.dumps(manifest), **arrays)


def load_arrays(path: Path, engine: EngineName | None) -> tuple[Manifest, dict[str, np.ndarray]]:
    with reading_model(path), np.load(path, allow_pickle=False) as archive:
        arrays = dict(archive)
        return checked_manifest(str(arrays.pop("manifest")), path, engine), arrays


def engine_of(path: Path) -> EngineName:
    if not zipfile.is_zipfile(path):
        return EngineName.NET
    return EngineName(load_arrays(path, None)[0]["engine"])
