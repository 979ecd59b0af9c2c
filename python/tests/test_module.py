"""The module gives what the command line gives."""

import dataclasses
import doctest
import json
import pickle
from pathlib import Path
from typing import Any

import pytest

import gcnls
from gcnls import _report
from support import EXAMPLES, RACY, ROOT, TARGET, run, succeed

END = bytes.fromhex("000081bf")
NOP = bytes.fromhex("000080bf")


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.s")), ids=lambda path: path.name)
def test_an_example_builds_and_measures_as_on_the_command_line(path: Path, tmp_path: Path) -> None:
    succeed("gcnls", "build", path, "-o", "k.co", folder=tmp_path)
    includes = {file.name: file.read_bytes() for file in path.parent.glob("*.inc")}
    sources: list[gcnls.Source] = [path, path.read_text(), path.read_bytes(), memoryview(path.read_bytes())]
    for source in sources:
        built = gcnls.assemble(source, includes=includes)
        assert (built.code_object, built.diagnostics) == ((tmp_path / "k.co").read_bytes(), [])
    lines = succeed("gcnls", "report", "--json", path, folder=Path.cwd()).splitlines()
    assert gcnls.report(path) == [json.loads(line) for line in lines]
    assert gcnls.disassemble(built.code_object) == succeed("gcnls", "disasm", "k.co", folder=tmp_path)


def test_a_warning_has_the_members_and_the_text_of_the_command_line(tmp_path: Path) -> None:
    (tmp_path / "k.s").write_text(RACY)
    (warning,) = gcnls.assemble(RACY, name="k.s").diagnostics
    assert (warning.code, warning.line, warning.fixes[0].safe) == ("missing-wait", 3, True)
    assert f"{warning}\n\n" == run("gcnls", "build", "k.s", folder=tmp_path).stderr
    printed = json.loads(succeed("gcnls", "check", "--json", "k.s", folder=tmp_path).splitlines()[0])
    members = dataclasses.asdict(warning, dict_factory=lambda items: {k: v for k, v in items if v is not None})
    del members["_text"]
    assert json.loads(json.dumps(members)) == printed
    assert warning in gcnls.check(RACY, name="k.s")


def test_errors_raise_and_print_as_on_the_command_line(tmp_path: Path) -> None:
    source = TARGET + "s_endpg\nv_mov_b32 s0, 1\n"
    (tmp_path / "k.s").write_text(source)
    printed = run("gcnls", "build", "k.s", folder=tmp_path).stderr.rstrip()
    for function in (gcnls.assemble, gcnls.report):
        with pytest.raises(gcnls.Error) as raised:
            function(source, name="k.s")
        assert str(raised.value) == printed
        assert [found.line for found in raised.value.diagnostics] == [2, 3]
    assert [found.severity for found in gcnls.check(source)] == ["error", "error"]


def test_results_and_errors_can_go_to_another_process() -> None:
    built = gcnls.assemble(RACY)
    copy = pickle.loads(pickle.dumps(built))
    assert (copy.code_object, copy.diagnostics) == (built.code_object, built.diagnostics)
    with pytest.raises(gcnls.Error) as raised:
        gcnls.assemble(RACY, levels={"missing-wait": "error"})
    error = pickle.loads(pickle.dumps(raised.value))
    assert (str(error), error.diagnostics) == (str(raised.value), raised.value.diagnostics)


def test_includes_come_from_memory() -> None:
    includes: dict[str, str | bytes] = {
        "lib/a.inc": '.include "./b.inc"\n.include "../c.inc"',
        "lib/b.inc": "\ufeffs_nop N\r\n",
        "c.inc": "s_nop 0".encode("utf-16"),
        "end.bin": END,
    }
    source = '.include "lib/a.inc"\n.incbin "end.bin"'
    built = gcnls.assemble(source, includes=includes, target="gfx942", symbols={"N": False}, format="raw")
    assert built.code_object == NOP + NOP + END
    assert gcnls.check(source, includes=includes, target="gfx942")[0].code == "undefined-symbol"


def test_text_reads_the_disk_only_in_the_folders_that_are_given(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    Path("gcnls.toml").write_text("symbols = { N = 1 }")
    Path("end.inc").write_text(".ifdef N\ns_nop 0\n.endif\ns_endpgm")
    source = TARGET + '.include "end.inc"'
    Path("k.s").write_text(source)
    assert [found.code for found in gcnls.check(source)] == ["include"]
    assert gcnls.assemble(source, include=[Path()], format="raw").code_object == END
    held = {"lib/end.inc": "s_endpgm\ns_endpgm"}
    assert gcnls.assemble(source, include=["lib"], includes=held, format="raw").code_object == END * 2
    assert gcnls.assemble(Path("k.s"), format="raw").code_object == NOP + END
    assert sorted(path.name for path in tmp_path.iterdir()) == ["end.inc", "gcnls.toml", "k.s"]


def test_a_project_file_in_memory_has_configurations() -> None:
    includes = {"gcnls.toml": "[configurations.a]\ntarget = 'gfx942'\n[configurations.b]\ntarget = 'gfx1100'"}
    assert gcnls.assemble("s_endpgm", includes=includes, format="raw").code_object == END
    assert gcnls.assemble("s_endpgm", includes=includes, config="b", format="raw").code_object.hex() == "0000b0bf"


def test_a_binary_is_checked_and_measured() -> None:
    source = (EXAMPLES / "vector_add.s").read_text().replace("s_waitcnt vmcnt(0)", "", 1)
    binary = gcnls.assemble(source).code_object
    warning = next(found for found in gcnls.check(binary) if found.code == "missing-wait")
    assert warning.kernel == "vector_add"
    assert warning.instruction == "v_add_f32_e32 v3, v3, v4"
    assert gcnls.report(binary)[0]["used"] == gcnls.report(source)[0]["used"]
    assert "damaged or cut short" in gcnls.check(binary[:100])[0].message
    for function in (gcnls.report, gcnls.disassemble):
        with pytest.raises(gcnls.Error, match="damaged or cut short"):
            function(binary[:100])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"source": 4}, TypeError, "int"),
        ({"source": Path("absent.s")}, ValueError, "cannot read absent.s"),
        ({"source": "\ud800"}, UnicodeEncodeError, "surrogates"),
        ({"taget": "gfx942"}, TypeError, "did you mean `target`"),
        ({"output": "k.co"}, TypeError, "not a setting"),
        ({"target": "gfx9999"}, ValueError, "gfx9999"),
        ({"target": object()}, TypeError, "no setting takes"),
        ({"wave": 48}, ValueError, "wave size"),
        ({"symbols": {"N": 1.5}}, ValueError, "`symbols`"),
        ({"symbols": {"N": 1 << 64}}, ValueError, "`symbols`"),
        ({"include": "folder"}, ValueError, "`include`"),
        ({"levels": {"syntax": "allow"}}, ValueError, "stays one"),
        ({"format": "elf"}, ValueError, "co, obj, raw"),
        ({"index": -1}, ValueError, "`index`"),
        ({"index": 0}, ValueError, "from a bundle"),
        ({"config": "big"}, ValueError, "no configuration `big`"),
        ({"includes": {"a.inc": None}}, TypeError, "neither str nor bytes"),
        ({"includes": ["a.inc"]}, TypeError, "mapping"),
    ],
)
def test_a_wrong_argument_raises(arguments: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        gcnls.assemble(**{"source": RACY, **arguments})


def test_a_guessed_target_is_not_built() -> None:
    with pytest.raises(gcnls.Error, match="no target is stated"):
        gcnls.assemble("s_endpgm")


def test_the_types_name_every_setting_and_every_member_of_a_report() -> None:
    schema = json.loads((ROOT / "syntaxes/gcnls.schema.json").read_text())
    keys = {key.replace("-", "_") for key in schema["definitions"]["Settings"]["properties"]}
    assert set(gcnls.Settings.__annotations__) == keys - {"output"} | {"format", "index"}
    (kernel,) = gcnls.report(EXAMPLES / "gemm_variables.s")
    (snippet,) = gcnls.report(RACY)
    assert set(kernel) | set(snippet) <= set(gcnls.Report.__annotations__)
    assert set(kernel["loops"][0]) <= set(gcnls.Loop.__annotations__)
    assert set(snippet["selection"]) <= set(_report.Selection.__annotations__)


def test_the_examples_of_the_docstring_and_the_manual_work() -> None:
    assert doctest.testmod(gcnls) == (0, 2)
    failed, attempted = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False, encoding="utf-8")
    assert (failed, attempted > 0) == (0, True)
