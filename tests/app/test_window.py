"""The real window, on a virtual display. The scripted command has imported PyAV by the time it opens one."""

import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from facesieve.app.outputs import viewer

from .media import PATCH, clip, eventually, ffmpeg, frame_times, need, picture, plays, records


@pytest.fixture(scope="module")
def screen():
    need("Xvfb", "xdotool", "openbox")
    # Xvfb would else reset, and turn openbox away, if xdotool came and went first.
    line = ["Xvfb", "-displayfd", "1", "-noreset"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        env = {"DISPLAY": f":{int(server.stdout.readline())}"}
        with subprocess.Popen(["openbox"], env=os.environ | env, stderr=subprocess.DEVNULL) as manager:
            yield env
            manager.kill()
        server.terminate()


def xdotool(screen, *arguments):
    return subprocess.run(["xdotool", *arguments], env=os.environ | screen, capture_output=True, text=True).stdout


def wait_for_window(screen, title):
    eventually(lambda: xdotool(screen, "getactivewindow", "getwindowname").strip() == f"facesieve: {title}")


def shows_a_box(screen):
    shown = ffmpeg(f"-f x11grab -i {screen['DISPLAY']} -frames:v 1 -f rawvideo -pix_fmt bgr24 -").stdout
    return bytes([0, 200, 255]) * 20 in shown


def showing(screen, spawn, source, *options):
    process = spawn(source, *options, env=screen)
    wait_for_window(screen, source)
    eventually(lambda: shows_a_box(screen))
    return process


def snapshot(screen):
    path = Path(f"facesieve-{len(list(Path().glob('facesieve-*'))) + 1:03}.png")
    xdotool(screen, "key", "s")
    return eventually(lambda: path.exists() and path.read_bytes().endswith(b"IEND\xaeB`\x82") and [cv2.imread(path)])[0]


def test_an_image_stays_on_show_and_the_keys_work(screen, spawn):
    cv2.imwrite("in.png", picture())
    process = showing(screen, spawn, "in.png", "--tracks", "-")
    plain = snapshot(screen)
    xdotool(screen, "key", "p")
    with_survivors = snapshot(screen)
    assert plain[35, PATCH[0]].tolist() == [0, 200, 255]
    assert (plain[15, 4] == picture()[15, 4]).all()
    assert with_survivors[15, 4].tolist() == [60, 60, 255]

    assert shows_a_box(screen)
    xdotool(screen, "key", "q")
    assert process.wait(30) == 0


def test_pausing_holds_a_file_and_closing_the_window_leaves_complete_files(screen, spawn):
    tracks = Path("out.jsonl")
    process = showing(screen, spawn, clip(Path("in.mp4"), seconds=60), "--output", "out.mp4", "--tracks", tracks)
    eventually(lambda: tracks.exists() and len(records(tracks)) > 2)
    xdotool(screen, "key", "space")
    snapshot(screen)
    held = len(records(tracks))
    time.sleep(0.4)
    assert len(records(tracks)) <= held + 1
    xdotool(screen, "key", "space")
    eventually(lambda: len(records(tracks)) > held + 3)
    xdotool(screen, "key", "alt+F4")
    assert process.wait(30) == 0
    assert plays("out.mp4")
    assert len(frame_times("out.mp4")) == len(records(tracks)) < 1500


def test_qt_claims_its_events_through_the_systems_own_library(screen):
    """Through the copy in OpenCV's wheel the claim is lost, and about one window in twenty stays black."""
    line, env = [sys.executable, "-m", viewer.__name__, "title"], os.environ | screen | {"LD_DEBUG": "bindings"}
    log = subprocess.run(line, env=env, input="", capture_output=True, text=True).stderr
    bindings = [line for line in log.splitlines() if "XSetEventQueueOwner" in line]
    assert bindings and all("/libX11-xcb.so.1 " in line for line in bindings)


def test_a_headless_opencv_names_the_cure(spawn):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(
        "import cv2\n"
        "def refuse(*_): raise cv2.error('The function is not implemented. Rebuild the library')\n"
        "cv2.namedWindow = refuse\n"
    )
    process = spawn("demo", "--end", 0.1, env={"PYTHONPATH": "site"})
    assert "headless OpenCV is installed (`pip install" in process.communicate()[1]
    assert process.returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_a_display_that_cannot_be_opened_does_not_abort_the_run(spawn):
    process = spawn("demo", "--end", 0.1, env={"DISPLAY": "not-a-display"})
    assert "running without a window: display not-a-display does not answer" in process.communicate()[1]
    assert process.returncode == 0


@pytest.mark.parametrize(("platform", "closed"), [("darwin", False), ("linux", True)])
def test_on_macos_a_window_that_is_not_visible_is_only_minimised(monkeypatch, platform, closed):
    monkeypatch.setattr(viewer, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(viewer.cv2, "getWindowProperty", lambda *_: 0.0)
    assert viewer._closed("facesieve") == closed
