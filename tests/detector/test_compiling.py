import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import facesieve
from facesieve.detector.simd.target import choose_path

KERNEL = """
from facesieve.detector.helper import answer
from facesieve.detector.simd import kernel

@kernel
def ask():
    return answer()
"""
HELPER = "from facesieve.detector.simd import inlined\n@inlined\ndef answer():\n    return {}\n"
PROGRAM = """
import logging
logging.basicConfig(level=logging.INFO)
from facesieve.detector.asker import ask
print(ask())
"""


@pytest.fixture
def ask(tmp_path):
    """Runs a kernel, in a copy of the package, whose helper lies in another file."""
    package = tmp_path / "facesieve"
    not_source = shutil.ignore_patterns("__pycache__", ".*", "build", "docs", "tests")
    shutil.copytree(Path(facesieve.__file__).parent, package, ignore=not_source)
    (package / "detector/asker.py").write_text(KERNEL)

    def run(answer, first="", **variables):
        (package / "detector/helper.py").write_text(HELPER.format(answer))
        line = [sys.executable, "-B", "-c", first + PROGRAM]
        env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
        done = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
        return int(done.stdout), "Compiling" in done.stderr

    return run


def test_machine_code_is_reused_until_any_source_changes(ask):
    assert [ask(1), ask(1), ask(2)] == [(1, True), (1, False), (2, True)]


def test_kernels_run_with_nowhere_to_cache(ask, tmp_path):
    # A file in the way of each cache folder stops even root.
    blocker = tmp_path / "facesieve/detector/__pycache__"
    blocker.touch()
    assert ask(7, HOME=str(blocker), XDG_CACHE_HOME=str(blocker)) == (7, True)


def test_damaged_machine_code_is_compiled_again(ask, tmp_path):
    ask(1)
    (cached,) = tmp_path.rglob("*.nbc")
    whole = cached.read_bytes()
    middle = len(whole) // 3
    for damaged in (b"", bytes(4), whole[:middle], whole[:middle] + b"\xcc" * 64 + whole[middle + 64 :]):
        cached.write_bytes(damaged)
        assert ask(1) == (1, True)
    assert ask(1) == (1, False)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a process's files")
def test_kernels_run_on_a_full_disk_and_leave_nothing(ask, tmp_path):
    assert ask(3, first="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))") == (3, True)
    assert not list(tmp_path.rglob("__pycache__/*"))


@pytest.mark.parametrize(
    ("triple", "cpu", "features", "path"),
    [
        ("x86_64-pc-windows-msvc", "x86-64", {"sse4.2"}, "portable"),  # emulated, on an Arm laptop
        ("x86_64-pc-windows-msvc", "haswell", {"avx2"}, "avx2"),
        ("arm64-apple-darwin24.0.0", "apple-m1", set(), "neon-dot"),
        ("arm64-apple-darwin25.0.0", "generic", set(), "neon"),  # newer than LLVM
        ("aarch64-unknown-linux-gnu", "cortex-a72", {"neon"}, "neon"),
        ("aarch64-unknown-linux-gnu", "cortex-a76", {"neon", "dotprod"}, "neon-dot"),
    ],
)
def test_the_path_follows_what_llvm_targets(triple, cpu, features, path):
    assert choose_path(triple, cpu, features) == path
