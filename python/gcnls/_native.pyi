from os import PathLike
from typing import final

__all__ = ["VERSION", "Call", "Findings"]

VERSION: str

@final
class Findings:
    def describe(self) -> list[tuple[str, str]]: ...
    def text(self) -> str: ...

@final
class Call:
    def __new__(
        cls,
        source: str | bytes | PathLike[str],
        name: str,
        includes: dict[str, str | bytes],
        config: str | None,
        settings: str,
    ) -> Call: ...
    def assemble(self) -> tuple[bytes | None, Findings | None]: ...
    def check(self) -> list[tuple[str, str]]: ...
    def report(self) -> tuple[str, list[str], tuple[str, list[tuple[str, str]]] | None]: ...
    def disassemble(self) -> tuple[str, list[str]]: ...
