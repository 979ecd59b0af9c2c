"""Checks and measures what Triton compiles. It needs Triton, and no GPU.

The second kernel's inline assembly uses a load's result with no wait, which the compiler cannot see.
"""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel

import gcnls

WAVE = 64


@triton.jit
def double(values: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(at, 2 * tl.load(at))


@triton.jit
def double_without_wait(values: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    loaded = tl.inline_asm_elementwise(
        "global_load_dword $0, $1, off", "=v,v", [at], dtype=tl.float32, is_pure=False, pack=1
    )
    tl.store(at, 2 * loaded)


def inspect(kernel: CompiledKernel) -> None:
    """Takes what `triton.compile` gives, or what a launch such as `double[grid](...)` returns."""
    assembly = kernel.asm["amdgcn"]
    # Triton adds its LDS at launch, so the assembly does not state it.
    launch = gcnls.Settings(workgroup=kernel.metadata.num_warps * WAVE, launch_lds=kernel.metadata.shared)
    (report,) = gcnls.report(assembly, **launch)
    print(f"{report['kernel']}: {report['used']['vgprs']} VGPRs, occupancy {report['occupancy']}")
    for diagnostic in gcnls.check(assembly, name=f"{kernel.name}.amdgcn", **launch):
        if diagnostic.severity != "hint":
            print(diagnostic)


def main() -> None:
    for function in (double, double_without_wait):
        source = ASTSource(function, {"values": "*fp32", "BLOCK": "constexpr"}, {"BLOCK": 256})
        inspect(triton.compile(source, target=GPUTarget("hip", "gfx942", WAVE)))


if __name__ == "__main__":
    main()
