"""The examples for Python and CMake, and the hooks for pre-commit."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

import gcnls
from support import EXAMPLES, RACY, ROOT, run, succeed


def test_the_generator_keeps_the_tiles_that_fit(tmp_path: Path) -> None:
    lines = succeed(sys.executable, EXAMPLES / "python/tiles.py", "out", folder=tmp_path).splitlines()
    verdicts = dict(line.split(maxsplit=1) for line in lines)
    assert verdicts["gemm_64x64"].startswith("kept")
    assert verdicts["gemm_128x128"].endswith("occupancy 1")
    assert verdicts["gemm_192x192"].startswith("dropped")
    kept = {name for name, verdict in verdicts.items() if verdict.startswith("kept")}
    assert {path.stem for path in (tmp_path / "out").iterdir()} == kept
    assert gcnls.disassemble(tmp_path / "out/gemm_64x32.co").count("v_mfma") == 8


def test_the_wait_that_triton_cannot_see_is_reported(tmp_path: Path) -> None:
    pytest.importorskip("triton")
    right, wrong = succeed(sys.executable, EXAMPLES / "python/check_triton.py", folder=tmp_path).split("\n", 1)
    assert right.startswith("double: ")
    assert wrong.startswith("double_without_wait: ")
    assert "warning[missing-wait]" in wrong


@pytest.mark.skipif(not shutil.which("cmake"), reason="it needs CMake")
def test_cmake_builds_again_after_a_change_to_an_include(tmp_path: Path) -> None:
    examples = shutil.copytree(EXAMPLES, tmp_path / "my kernels")
    succeed("cmake", "-S", examples / "cmake", "-B", "build", folder=tmp_path)
    succeed("cmake", "--build", "build", folder=tmp_path)
    output = tmp_path / "build/gemm.co"
    assert output.read_bytes() == gcnls.assemble(examples / "tuning/tuned.s").code_object
    succeed("ctest", "--test-dir", "build", "--no-tests=error", folder=tmp_path)
    assert "Assembling" not in succeed("cmake", "--build", "build", folder=tmp_path)

    include = examples / "tuning/gemm.inc"
    include.write_text(include.read_text() + '.error "edited"\n')
    os.utime(include, (output.stat().st_mtime + 2,) * 2)
    failed = run("cmake", "--build", "build", folder=tmp_path)
    assert failed.returncode != 0
    assert "edited" in failed.stdout + failed.stderr


def test_the_hooks_stop_a_commit_until_it_is_mended(tmp_path: Path) -> None:
    manifest = ROOT / ".pre-commit-hooks.yaml"
    pre_commit = (sys.executable, "-m", "pre_commit")
    succeed(*pre_commit, "validate-manifest", manifest, folder=tmp_path)
    # The installed command stands in for the one that pre-commit would build.
    hooks = [{**hook, "language": "system"} for hook in yaml.safe_load(manifest.read_text())]
    (tmp_path / ".pre-commit-config.yaml").write_text(json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}))
    (tmp_path / "k.s").write_text(RACY)
    (tmp_path / "host.s").write_text("movq %rsp,%rbp\n")
    succeed("git", "init", folder=tmp_path)
    succeed("git", "add", ".", folder=tmp_path)
    first = run(*pre_commit, "run", folder=tmp_path)
    assert first.returncode == 1
    assert "missing-wait" in first.stdout
    assert "files were modified" in first.stdout
    succeed("gcnls", "check", "--fix", ".", folder=tmp_path)
    succeed("git", "add", ".", folder=tmp_path)
    assert succeed(*pre_commit, "run", folder=tmp_path).count("Passed") == 2
