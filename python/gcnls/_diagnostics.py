"""Diagnostics, with the members of `gcnls check --json`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Region:
    """A range of a file. Lines and columns count from 1, and columns count characters.

    In a binary they are those of its disassembly. The other members place it in the code, and are `None` in a source.
    """

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    object: str | None
    object_index: int | None
    kernel: str | None
    offset: int | None
    address: int | None
    instruction: str | None


@dataclass(frozen=True)
class Note(Region):
    """Another place that explains a diagnostic."""

    message: str


@dataclass(frozen=True)
class Edit(Region):
    """New text for a range."""

    text: str


@dataclass(frozen=True)
class Fix:
    """A change that would end a diagnostic. One that is `safe` may be applied unseen."""

    title: str
    safe: bool
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Diagnostic(Region):
    """An error, a warning or a hint. It prints as on the command line."""

    severity: Literal["error", "warning", "hint"]
    code: str
    kind: str | None
    message: str
    notes: tuple[Note, ...]
    fixes: tuple[Fix, ...]
    config: str | None
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


def read_diagnostics(described: Iterable[tuple[str, str]]) -> list[Diagnostic]:
    return [_diagnostic(json.loads(record), text) for record, text in described]


def _diagnostic(record: dict[str, Any], text: str) -> Diagnostic:
    return Diagnostic(
        **_region(record),
        severity=record["severity"],
        code=record["code"],
        kind=record.get("kind"),
        message=record["message"],
        notes=tuple(Note(**_region(note), message=note["message"]) for note in record["notes"]),
        fixes=tuple(_fix(fix) for fix in record["fixes"]),
        config=record.get("config"),
        _text=text,
    )


def _fix(record: dict[str, Any]) -> Fix:
    edits = tuple(Edit(**_region(edit), text=edit["text"]) for edit in record["edits"])
    return Fix(record["title"], record["safe"], edits)


def _region(record: dict[str, Any]) -> dict[str, Any]:
    return {name: record.get(name) for name in Region.__dataclass_fields__}
