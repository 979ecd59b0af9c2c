"""Generates a matrix product for many tile sizes, and keeps those that fit the GPU.

    python tiles.py [--waves N] [FOLDER]

The kernel is that of ../gemm_variables.s, with `rows` by `columns` tiles of 16 x 16 for each wave. gcnls chooses its
registers and waits, so a size with too many values is an error, and the report tells what each of the others costs.
"""

from __future__ import annotations

import argparse
import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gcnls

TARGET = "gfx942:xnack-"
SIDES = (1, 2, 4, 6, 8, 12)

MACROS = r"""
// offsets[i] = 2 * ((16 * (count * block + i) + line) * depth + four)
.macro INPUT_OFFSETS offsets, block, count
  .scope
    .regvar first:s, start:v
    s_mul_i32 first, \block, 16 * \count
    v_add_u32 start, first, line
    v_mul_lo_u32 start, start, depth
    v_add_lshl_u32 \offsets[0], start, four, 1
    .irp i, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
      .if \i < \count
        v_lshl_add_u32 \offsets[\i], depth, 5, \offsets[\i - 1]
      .endif
    .endr
  .ends
.endm
"""

START = """
.autowait
.regvar args:s:2 = kernarg_segment_ptr, lane:v = workitem_id_x
.regvar block_x:s = workgroup_id_x, block_y:s = workgroup_id_y
.regvar a_base:s:2, b_base:s:2, c_base:s:2, width:s, depth:s, skip:s, line:v, four:v, corner:v, at:v
.regvar a_offsets:v:ROWS, b_offsets:v:COLUMNS, a:v:2*ROWS, b:v:2*COLUMNS, sums:a:4*ROWS*COLUMNS
.include "macros.inc"

.globl gemm
.p2align 8
.type gemm,@function
gemm:
  s_load_dwordx2 a_base, args, 0
  s_load_dwordx2 b_base, args, 8
  s_load_dwordx2 c_base, args, 16
  s_load_dword width, args, 24
  s_load_dword depth, args, 28
  v_and_b32 line, 15, lane
  v_lshrrev_b32 four, 4, lane
  v_lshlrev_b32 four, 2, four
  INPUT_OFFSETS a_offsets, block_y, ROWS
  INPUT_OFFSETS b_offsets, block_x, COLUMNS
"""

NEXT_STEP = """
  s_sub_u32 depth, depth, 16
  s_cmp_lg_u32 depth, 0
  s_cbranch_scc1 .Lstep

  s_mul_i32 skip, block_y, 16 * ROWS
  v_add_u32 corner, skip, four
  v_mul_lo_u32 corner, corner, width
  s_mul_i32 skip, block_x, 16 * COLUMNS
  v_add_u32 corner, skip, corner
  v_add_lshl_u32 corner, corner, line, 2
"""

END = """
  s_endpgm
.size gemm, . - gemm

.rodata
.p2align 6
.amdhsa_kernel gemm
  .amdhsa_kernarg_size 32
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: gemm
    .symbol: gemm.kd
    .kernarg_segment_align: 8
    .wavefront_size: 64
    .max_flat_workgroup_size: 64
    .reqd_workgroup_size: [64, 1, 1]
    .args:
      - {.name: a, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: c, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: width, .offset: 24, .size: 4, .value_kind: by_value}
      - {.name: depth, .offset: 28, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
"""


def generate(rows: int, columns: int) -> str:
    lines = [START]
    lines += [f"  v_accvgpr_write_b32 sums[{i}], 0" for i in range(4 * rows * columns)]
    lines.append(".Lstep:")
    for name, count in (("a", rows), ("b", columns)):
        for i in range(count):
            lines.append(f"  global_load_dwordx2 {name}[{2 * i}:{2 * i + 1}], {name}_offsets[{i}], {name}_base")
            lines.append(f"  v_add_u32 {name}_offsets[{i}], 32, {name}_offsets[{i}]")
    for y, x in itertools.product(range(rows), range(columns)):
        first = 4 * (y * columns + x)
        tile = f"sums[{first}:{first + 3}]"
        lines.append(f"  v_mfma_f32_16x16x16_f16 {tile}, a[{2 * y}:{2 * y + 1}], b[{2 * x}:{2 * x + 1}], {tile}")
    lines.append(NEXT_STEP)
    for y, row in itertools.product(range(rows), range(4)):
        lines += [f"  s_mul_i32 skip, width, {4 * (16 * y + row)}", "  v_add_u32 at, skip, corner"]
        for x in range(columns):
            lines.append(f"  global_store_dword at, sums[{4 * (y * columns + x) + row}], c_base offset:{64 * x}")
    return "\n".join([*lines, END])


@dataclass
class Trial:
    name: str
    verdict: str
    code_object: bytes | None = None


def attempt(rows: int, columns: int, least_waves: int) -> Trial:
    name = f"gemm_{16 * rows}x{16 * columns}"
    source = generate(rows, columns)
    includes = {"macros.inc": MACROS}
    settings = gcnls.Settings(target=TARGET, symbols={"ROWS": rows, "COLUMNS": columns})
    try:
        built = gcnls.assemble(source, name=name, includes=includes, **settings)
    except gcnls.Error as error:
        return Trial(name, f"dropped: {error.diagnostics[0].message}")
    if built.diagnostics:
        return Trial(name, f"dropped: {built.diagnostics[0].message}")
    (kernel,) = gcnls.report(source, includes=includes, **settings)
    registers = f"{kernel['declared']['vgprs']} vector registers, occupancy {kernel['occupancy']}"
    if kernel["occupancy"] < least_waves:
        return Trial(name, f"dropped: {registers}")
    (loop,) = kernel["loops"]
    return Trial(name, f"kept: {registers}, at least {loop['cycles']} cycles a step", built.code_object)


def main() -> None:
    parser = argparse.ArgumentParser(description="Try tile sizes for a matrix product.")
    parser.add_argument("--waves", type=int, default=2, help="the least occupancy to keep")
    parser.add_argument("folder", type=Path, nargs="?", help="where to write the code objects")
    arguments = parser.parse_args()
    # gcnls releases the GIL, so threads are enough.
    with ThreadPoolExecutor() as pool:
        trials = [pool.submit(attempt, rows, columns, arguments.waves) for rows in SIDES for columns in SIDES]
    for trial in (future.result() for future in trials):
        print(f"{trial.name:14}{trial.verdict}")
        if arguments.folder and trial.code_object:
            arguments.folder.mkdir(parents=True, exist_ok=True)
            (arguments.folder / f"{trial.name}.co").write_bytes(trial.code_object)


if __name__ == "__main__":
    main()
