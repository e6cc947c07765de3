"""Our types to and from plain JSON values. A key that is missing takes its default."""

from typing import Any, TypeVar

import msgspec

from fetometry.model.geometry import Drawn, Ellipse, Segment

Kind = TypeVar("Kind")
Record = dict[str, Any]


def _shape(kind: type, values: Any) -> Drawn:
    if kind is not Drawn:
        raise TypeError("this is never stored")
    return msgspec.convert(values, Segment if "x1" in values else Ellipse)


def from_plain(values: object, kind: type[Kind]) -> Kind:
    """Raises a `ValueError` that names the key at fault."""
    try:
        return msgspec.convert(values, kind, dec_hook=_shape)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error


to_plain = msgspec.to_builtins
