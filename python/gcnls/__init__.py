"""An assembler and checker for AMD GPU assembly.

    >>> import gcnls
    >>> gcnls.assemble("s_endpgm", target="gfx942", format="raw").code_object.hex()
    '000081bf'

A `str` is the text of a source, `bytes` are the contents of a file, and a `pathlib.Path` names one. `name` is what
diagnostics call a source in memory, and `includes` holds the files that it may include, by their names. `config` picks
a configuration of `gcnls.toml`, and the other keywords are the `Settings`.

Every function releases the GIL, and none writes a file.
"""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Union

from . import _native
from ._diagnostics import Diagnostic, Edit, Fix, Note, Region, read_diagnostics
from ._errors import Error, InternalError
from ._report import Loop, Report
from ._settings import Settings, encode

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Assembly",
    "Diagnostic",
    "Edit",
    "Error",
    "Fix",
    "InternalError",
    "Loop",
    "Note",
    "Region",
    "Report",
    "Settings",
    "Source",
    "assemble",
    "check",
    "disassemble",
    "report",
]
__version__: str = _native.VERSION

Source = Union[str, bytes, bytearray, memoryview, os.PathLike[str]]


class Assembly:
    """What `assemble` gives."""

    __slots__ = ("_diagnostics", "code_object")

    def __init__(self, code_object: bytes, diagnostics: list[Diagnostic] | _native.Findings) -> None:
        self.code_object = code_object
        self._diagnostics = diagnostics

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The warnings. They are put into words when they are first read."""
        diagnostics = self._diagnostics
        if isinstance(diagnostics, _native.Findings):
            diagnostics = self._diagnostics = read_diagnostics(diagnostics.describe())
        return diagnostics

    def __reduce__(self) -> tuple[type[Assembly], tuple[bytes, list[Diagnostic]]]:
        return Assembly, (self.code_object, self.diagnostics)

    def __repr__(self) -> str:
        return f"<gcnls.Assembly of {len(self.code_object)} bytes>"


def assemble(
    source: Source,
    *,
    name: str = "<source>",
    includes: Mapping[str, str | bytes] | None = None,
    config: str | None = None,
    **settings: Unpack[Settings],
) -> Assembly:
    """Build a code object and look for warnings, as `gcnls build` does. Raises `Error` if the source has errors."""
    code_object, findings = _call(source, name, includes, config, settings).assemble()
    if code_object is not None:
        return Assembly(code_object, findings or [])
    if findings is None:
        raise Error("error: the source gives no code object")
    raise Error(findings.text(), read_diagnostics(findings.describe()))


def check(
    source: Source,
    *,
    name: str = "<source>",
    includes: Mapping[str, str | bytes] | None = None,
    config: str | None = None,
    **settings: Unpack[Settings],
) -> list[Diagnostic]:
    """List the errors, warnings and hints of a source or a binary, as `gcnls check` does."""
    return read_diagnostics(_call(source, name, includes, config, settings).check())


def report(
    source: Source,
    *,
    name: str = "<source>",
    includes: Mapping[str, str | bytes] | None = None,
    config: str | None = None,
    **settings: Unpack[Settings],
) -> list[Report]:
    """Measure each kernel of a source or a binary, as `gcnls report --json` does. Raises `Error` if it has errors."""
    lines, notes, errors = _call(source, name, includes, config, settings).report()
    if errors is not None:
        text, described = errors
        raise Error(text, read_diagnostics(described))
    _warn(notes)
    return [json.loads(line) for line in lines.split("\n") if line]


def disassemble(
    binary: bytes | bytearray | memoryview | os.PathLike[str],
    *,
    name: str = "<binary>",
    **settings: Unpack[Settings],
) -> str:
    """Give source that builds a binary again, as `gcnls disasm` does. Raises `Error` if it cannot be read."""
    if isinstance(binary, str):
        raise TypeError("a binary is bytes or a pathlib.Path, and not str")
    source, notes = _call(binary, name, None, None, settings).disassemble()
    _warn(notes)
    return source


def _call(
    source: Source,
    name: str,
    includes: Mapping[str, str | bytes] | None,
    config: str | None,
    settings: Settings,
) -> _native.Call:
    if isinstance(source, (bytearray, memoryview)):
        source = bytes(source)
    return _native.Call(source, name, {} if includes is None else {**includes}, config, encode(settings))


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)
