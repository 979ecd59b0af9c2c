"""The objects of `gcnls report --json`."""

from __future__ import annotations

from typing import TypedDict


class Registers(TypedDict):
    vgprs: int
    agprs: int
    sgprs: int


class Declared(TypedDict):
    """What the descriptor asks for. `vgprs` includes the AGPRs, where the two share a register file."""

    vgprs: int
    sgprs: int


class _Offset(TypedDict, total=False):
    """In a binary, the bytes from the start of the kernel."""

    offset: int


class _Offsets(_Offset, total=False):
    end_offset: int


class Peak(_Offset):
    """Where the most registers are live."""

    file: str
    line: int
    live: Registers


class Limit(TypedDict):
    """A resource that must shrink for one more wave to fit."""

    resource: str
    declared: int
    for_another_wave: int


class BankConflicts(TypedDict):
    accesses: int
    judged: int
    conflicting: int
    lost_cycles: int
    is_estimate: bool


class TurnConflicts(TypedDict):
    lost_cycles: int
    is_estimate: bool
    unknown_accesses: int


class Wait(TypedDict):
    line: int
    load_line: int
    distance: int
    turns_back: int
    stall: int


class Turn(TypedDict):
    """A lower bound for one turn of one wave. Each member is `None` where the GPU's costs are unknown."""

    cycles: int | None
    bound_by: str | None
    is_steady: bool | None
    units: dict[str, int] | None
    matrix_share: float | None
    wave: dict[str, int] | None
    bank_conflicts: TurnConflicts | None
    waits: list[Wait] | None


class Code(Turn, _Offsets):
    """Some lines of a source."""

    file: str
    line: int
    end_line: int
    instructions: int
    mix: dict[str, int]
    flops: int
    integer_operations: int
    bytes: dict[str, int]


class Loop(Code):
    depth: int
    has_inner_loops: bool
    has_unseen_code: bool
    longest_path: Turn | None


class Selection(Code):
    repeated_cycles: int | None


class _Subject(TypedDict):
    file: str
    kernel: str | None
    target: str
    wave: int
    loops: list[Loop]


class Report(_Subject, total=False):
    """A kernel. For code outside any, `kernel` is `None`, and there are only its `loops` or a `selection`."""

    object: str
    object_index: int
    config: str
    used: Registers
    declared: Declared
    lds_bytes: int
    bank_conflicts: BankConflicts
    scratch_bytes: int
    code_bytes: int
    instructions: int
    mix: dict[str, int]
    occupancy: int
    most_waves: int
    limits: list[Limit]
    peak: Peak | None
    selection: Selection
