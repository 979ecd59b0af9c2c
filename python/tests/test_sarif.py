"""SARIF against its published schema, whose path is `SARIF_SCHEMA`."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

import gcnls
from support import EXAMPLES, RACY, TARGET, run


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="`.ci/check wheel` gets the schema")
def test_sarif_is_valid(tmp_path: Path) -> None:
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text(encoding="utf-8"))
    validator = jsonschema.validators.validator_for(schema)(schema, format_checker=jsonschema.FormatChecker())
    racy_kernel = (EXAMPLES / "vector_add.s").read_text().replace("s_waitcnt vmcnt(0)", "", 1)
    files = {
        "a b#%é.s": RACY.encode(),
        "marked.s": (TARGET + '# 0 "k.S"\ns_endpg\n.warning "{0} [x](1)"\n').encode(),
        "macro.s": (TARGET + ".macro m\nv_mov_b32 s0, 1\n.endm\n.rept 2\nm\n.endr\n").encode(),
        "zeros.s": bytes(100),
        "racy.co": gcnls.assemble(racy_kernel).code_object,
        "cut.co": b"\x7fELF",
    }
    (tmp_path / "empty").mkdir()
    for name, contents in files.items():
        (tmp_path / name).write_bytes(contents)
    for path, has_results in ((".", True), (tmp_path, True), ("empty", False)):
        log = json.loads(run("gcnls", "check", "--output-format=sarif", path, folder=tmp_path).stdout)
        validator.validate(log)
        assert bool(log["runs"][0]["results"]) == has_results
    log["runs"][0]["results"] = [{"level": "hint"}]
    assert not validator.is_valid(log)
