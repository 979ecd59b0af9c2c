"""The exceptions. A wrong argument raises `TypeError` or `ValueError` instead."""

from __future__ import annotations

from collections.abc import Sequence

from ._diagnostics import Diagnostic


class Error(Exception):
    """The input has errors, or cannot be read. It prints as the command line does."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


class InternalError(RuntimeError):
    """gcnls has a bug. Later calls are not affected."""
