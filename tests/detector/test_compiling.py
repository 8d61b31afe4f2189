import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import facesieve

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

    def run(answer, **options):
        (package / "detector/helper.py").write_text(HELPER.format(answer))
        line = [sys.executable, "-B", "-c", PROGRAM]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True, **options)
        return int(done.stdout), "Compiling" in done.stderr

    return run


def test_machine_code_is_reused_until_any_source_changes(ask):
    assert [ask(1), ask(1), ask(2)] == [(1, True), (1, False), (2, True)]


def test_kernels_run_with_nowhere_to_cache(ask, tmp_path):
    # A file in the way of each cache folder stops even root.
    blocker = tmp_path / "facesieve/detector/__pycache__"
    blocker.touch()
    assert ask(7, env={"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker)}) == (7, True)
