"""Calls from threads, and memory over many calls."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gcnls
from support import RACY, TARGET, succeed


def test_threads_get_their_own_results() -> None:
    def build(count: int) -> bytes:
        return gcnls.assemble(f"s_nop {count}", target="gfx942", format="raw").code_object

    with ThreadPoolExecutor(8) as pool:
        assert [code[0] for code in pool.map(build, range(200))] == list(range(200))


def test_another_thread_runs_during_a_call() -> None:
    events = []
    started = threading.Event()

    def build() -> None:
        started.set()
        gcnls.assemble(TARGET + ".rept 100000\nv_mov_b32 v0, \\+\n.endr")
        events.append("built")

    # With so long an interval, a thread keeps the GIL until it releases it by itself.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=build)
        thread.start()
        started.wait()
        events.append("ran")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert events == ["ran", "built"]


def test_deep_nesting_is_an_error_on_a_small_stack(tmp_path: Path) -> None:
    script = """
import threading, gcnls
def check():
    for source in (".long " + "(" * 100000, ".macro m\\nm\\n.endm\\nm"):
        print(gcnls.check(source, target="gfx942")[0].code)
threading.stack_size(64 << 10)
threading.Thread(target=check).start()
"""
    assert succeed(sys.executable, "-c", script, folder=tmp_path).split() == ["limit", "limit"]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_stays_flat() -> None:
    def pages_after(calls: range) -> int:
        for call in calls:
            assert gcnls.assemble(f"{RACY}label{call}:").diagnostics
        return int(Path("/proc/self/statm").read_text().split()[1])

    warm = pages_after(range(1000))
    assert pages_after(range(1000, 11000)) - warm < 512
