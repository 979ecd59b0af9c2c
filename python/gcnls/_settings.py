"""The settings that every function takes as keywords."""

from __future__ import annotations

import json
import operator
import os
from collections.abc import Mapping, Sequence
from typing import Literal, SupportsIndex, TypedDict


class Settings(TypedDict, total=False):
    """The keys of `gcnls.toml`, with `_` for `-`, the `format` of the output, and the `index` in a bundle."""

    target: str
    wave: int
    dialect: Literal["llvm", "clrx"]
    gpu: str
    code_object_version: int
    altmacro: Literal["llvm14", "llvm22"]
    cumode: bool
    true16: bool
    include: Sequence[str | os.PathLike[str]]
    symbols: Mapping[str, int]
    levels: Mapping[str, Literal["allow", "hint", "warning", "error"]]
    compiler_hints: bool
    workgroup: int | Sequence[int]
    arguments: Mapping[str, int] | Mapping[int, int] | Mapping[str | int, int]
    launch_lds: int
    format: Literal["co", "obj", "raw"]
    index: int


def encode(settings: Mapping[str, object]) -> str:
    """A setting of `None` is one that is left out."""
    given = {key: value for key, value in settings.items() if value is not None}
    symbols = given.get("symbols")
    if isinstance(symbols, Mapping):
        # `True` is an integer to Python, and not to JSON.
        given["symbols"] = {name: int(value) if isinstance(value, bool) else value for name, value in symbols.items()}
    return _ENCODER.encode(given)


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, SupportsIndex):
        return operator.index(value)
    raise TypeError(f"no setting takes a {type(value).__name__}")


_ENCODER = json.JSONEncoder(default=_plain, allow_nan=False)
