"""An output never costs another file."""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from facesieve.app import OutputError
from facesieve.app.outputs import destinations
from facesieve.app.outputs.destinations import reserved, write_whole

from .media import clip

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and modes")
OUT = Path("out.txt")
SCRIPTED = Path(__file__).with_name("scripted.py")


@pytest.mark.parametrize(("option", "name"), [("--output", "a.mp4"), ("--tracks", "a.csv"), ("--report", "a.html")])
def test_a_second_run_cannot_take_an_output_that_is_not_written_yet(run, option, name):
    with reserved([Path(name)], [], force=False):
        result = run(clip("in.mp4"), option, name)
        assert (result.exit_code, result.stderr) == (1, f"Error: {name} exists; add --force to replace it\n")
    assert run("in.mp4", option, name).exit_code == 0


def test_of_two_runs_that_both_pass_the_check_one_wins(monkeypatch):
    monkeypatch.setattr(destinations, "check_destinations", lambda *_: None)
    with reserved([OUT], [], force=False):
        with pytest.raises(OutputError, match="exists"), reserved([Path("other.txt"), OUT], [], force=False):
            pass
        assert list(Path().iterdir()) == [OUT]


def test_an_output_that_is_rightly_empty_stays(run):
    cv2.imwrite("dark.png", np.zeros((40, 40), np.uint8))
    assert run("dark.png", "--tracks", OUT).exit_code == 0
    assert OUT.read_bytes() == b""


@posix
@pytest.mark.parametrize(("option", "name"), [("--output", "old.png"), ("--report", "old.html")])
def test_a_full_disk_leaves_the_older_file(option, name):
    import resource

    cv2.imwrite("in.png", np.random.default_rng(0).integers(0, 256, (99, 99, 3), np.uint8))
    Path(name).write_text("precious")
    done = subprocess.run(
        [sys.executable, SCRIPTED, "run", "in.png", "--no-show", option, name, "--force"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and f"cannot write {name}" in done.stderr
    assert Path(name).read_text() == "precious" and {path.name for path in Path().iterdir()} == {"in.png", name}


@posix
def test_a_replaced_file_keeps_its_mode_and_the_links_to_it():
    OUT.touch(0o600)
    Path("link").symlink_to(OUT)
    write_whole(Path("link"), b"new")
    assert (OUT.read_bytes(), OUT.stat().st_mode & 0o777, Path("link").is_symlink()) == (b"new", 0o600, True)
