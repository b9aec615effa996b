"""From JSON's dictionaries back to records."""

import dataclasses
import functools
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Record = TypeVar("Record")


_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


def typed(kind: type[Record], fields: Mapping[str, Any]) -> Record:
    """The dataclass `kind`, and those inside it. A field that is not given keeps its default."""
    hints = _hints(kind)
    return kind(**{name: _as(hints[name], fields[name]) for name in hints if name in fields})


def _as(hint: Any, value: Any) -> Any:
    if typing.get_origin(hint) is dict:
        return {key: _as(typing.get_args(hint)[1], item) for key, item in value.items()}
    if typing.get_origin(hint) is list:
        return [_as(typing.get_args(hint)[0], item) for item in value]
    for option in (hint, *typing.get_args(hint)):
        if isinstance(option, type) and dataclasses.is_dataclass(option):
            return typed(option, value) if isinstance(value, Mapping) else None
    return value
