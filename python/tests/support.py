"""What the tests share. They test the installed package, and the `gcnls` on the `PATH`."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"

TARGET = '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n'
RACY = TARGET + "s_load_dword s4, s[0:1], 0\ns_mov_b32 m0, s4\ns_endpgm\n"


def run(*command: object, folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(word) for word in command], cwd=folder, capture_output=True, encoding="utf-8")


def succeed(*command: object, folder: Path) -> str:
    result = run(*command, folder=folder)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
