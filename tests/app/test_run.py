"""`facesieve run`: refusals, and what is left when a run is cut short."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from .media import BEEPS, clip, eventually, ffmpeg, frame_times, plays, records

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits or links")


def refusal(result):
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.mp4", None, "cannot open gone.mp4"),
        (".", None, "is a folder"),
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"not a video\n" * 99, "is not a video or an image"),
        ("a.txt", b"some notes\n" * 999, "is not a video or an image"),
        ("a.jpg", b"not an image", "is not a video or an image"),
        ("a.y4m", b"YUV4MPEG2 W16100 H16100 F25:1 C420\nFRAME\n", "256 megapixels"),
    ],
)
def test_a_bad_source_is_one_line_and_writes_nothing(run, name, content, message):
    if content is not None:
        Path(name).write_bytes(content)
    assert message in refusal(run(name, "--tracks", "out.jsonl"))
    assert not Path("out.jsonl").exists()


def test_sound_with_cover_art_is_not_a_video(run):
    ffmpeg(BEEPS, "-i", clip(Path("cover.png"), "-frames 1"), "-t 1 -map 0 -map 1 -c:v copy a.mp3")
    assert "has no video" in refusal(run("a.mp3"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", "out.gif"], "choose an ending from .mp4"),
        (["--tracks", "out.json"], "choose an ending from .jsonl"),
        (["--output", "nowhere/out.mp4"], "there is no folder nowhere"),
        (["--output", "out.mp4", "--tracks", "./out.mp4"], "two outputs"),
        (["--start", 2, "--end", 1], "must be after the start"),
        (["--size", "640x480"], "are for cameras"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(run, arguments, message):
    assert message in refusal(run("demo", *arguments))
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("option", "name"), [("--output", "old.mp4"), ("--tracks", "old.csv")])
def test_a_file_is_replaced_only_with_force_and_only_by_a_run_that_has_frames(run, option, name):
    source, old = clip(Path("in.mp4")), Path(name)
    old.write_text("precious")
    assert "--force" in refusal(run(source, option, old))
    assert "no readable frames from 9 s on" in refusal(run(source, option, old, "--force", "--start", 9))
    assert old.read_text() == "precious"
    assert run(source, option, old, "--force").exit_code == 0
    assert old.stat().st_size > 1000


@pytest.mark.parametrize("link", [None, pytest.param(Path.symlink_to, marks=posix), Path.hardlink_to])
def test_the_input_is_never_replaced(run, link):
    source = clip(Path("in.mp4"))
    before = source.read_bytes()
    if link:
        link(Path("alias.mp4"), source)
    assert "is the input" in refusal(run(source, "--output", "alias.mp4" if link else source.absolute(), "--force"))
    assert source.read_bytes() == before


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_complete_files(spawn, number):
    source = Path("in.mp4")
    ffmpeg("-stream_loop 999 -i", clip(Path("short.mp4"), sound=True), "-c copy", source)
    process = spawn(source, "--no-show", "--output", "out.mp4", "--tracks", "out.jsonl")
    eventually(lambda: Path("out.jsonl").exists() and Path("out.jsonl").stat().st_size > 9000)
    process.send_signal(number)
    assert "stopped early" in process.communicate()[1]
    assert process.returncode == 128 + number
    assert plays("out.mp4")
    assert len(frame_times("out.mp4")) == len(records(Path("out.jsonl")))


@posix
@pytest.mark.parametrize("option", ["--output=out.mp4", "--output=out.mkv", "--tracks=out.jsonl"])
def test_a_full_disk_is_an_error_that_keeps_what_was_written(spawn, option):
    import resource

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    path, source = Path(option.partition("=")[2]), clip(Path("in.mp4"), seconds=10, sound=True)
    process = spawn(source, "--no-show", option, preexec_fn=fill_up, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert process.communicate()[1] == f"Error: cannot write {path}: File too large\n"
    assert process.returncode == 1
    assert len(records(path) if path.suffix == ".jsonl" else frame_times(path)) > 20


def test_with_no_room_for_the_final_copy_the_fragmented_video_stays(run, monkeypatch):
    def refuse(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("facesieve.app.outputs.video.TemporaryDirectory", refuse)
    result = run(clip(Path("in.mp4"), sound=True), "--output", "out.mp4")
    assert result.exit_code == 0
    assert "stays a fragmented MP4" in result.stderr
    assert plays("out.mp4")
    assert len(frame_times("out.mp4")) == 25


@posix
def test_a_terminal_gets_a_progress_bar_and_then_a_summary(spawn):
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    assert spawn("demo", "--no-show", "--end", 1, stderr=theirs).wait() == 0
    shown = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "0/30 [00:00<" in shown
    assert "frames/s" in shown
    assert "demo: 30 frames in" in shown


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from facesieve.app.cli import main;main(['run', '-h'], standalone_mode=False); print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "--tracks" in words
    assert not {"av", "cv2", "numba", "numpy", "pydantic", "yaml"} & set(words)


def test_a_missing_libgl_names_the_cure():
    Path("cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    script = "from facesieve.app.cli import main; main(['run', 'demo'])"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "libGL.so.1" in line
    assert "apt install libgl1" in line


def test_with_no_display_the_demo_leaves_a_video_and_replaces_nothing(run):
    Path("facesieve-demo.mp4").write_text("precious")
    result = run("demo", "--show", "--end", 0.1)
    assert f"wrote {Path('facesieve-demo-2.mp4').absolute()}" in result.stderr
    assert len(frame_times("facesieve-demo-2.mp4")) == 3
    assert Path("facesieve-demo.mp4").read_text() == "precious"


@pytest.mark.parametrize("arguments", [[], ["--show", "--tracks", "out.jsonl"]])
def test_the_demo_leaves_no_video_when_something_else_was_asked_for(run, arguments):
    assert run("demo", "--end", 0.1, *arguments).exit_code == 0
    assert not list(Path().glob("*.mp4"))
