import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest
from click.testing import CliRunner

import facesieve
from facesieve.app.cli import main

from .media import HEIGHT, WIDTH, picture
from .scripted import PatchTracker
from .servers import Server

SCRIPTED = Path(__file__).with_name("scripted.py")


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test works in a folder of its own, with no display, and leaves the logger as it was."""
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(logging.getLogger("facesieve"), "handlers", [])


@pytest.fixture
def command():
    """Runs `facesieve ARGUMENTS` in this process. An exception that would be a traceback fails the test."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def run(command, monkeypatch):
    """Runs `facesieve run --no-show ARGUMENTS` in this process, with the scripted tracker."""
    monkeypatch.setitem(vars(facesieve), "Tracker", PatchTracker)
    return lambda *arguments: command("run", "--no-show", *arguments)


def _heed_signals():
    """A shell's background job, as the tests may be, starts with Ctrl-C ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.fixture
def spawn():
    """Starts `facesieve run ARGUMENTS` as a process, with the scripted tracker."""
    processes = []

    def start(*arguments, env=None, **options):
        pipes = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "preexec_fn": _heed_signals if os.name == "posix" else None,
        } | options
        line = [sys.executable, SCRIPTED, "run", *map(str, arguments)]
        processes.append(subprocess.Popen(line, env=os.environ | (env or {}), **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def serve():
    servers = []

    def start(kind):
        servers.append(Server(kind))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


class FakeCamera:
    """Stands in for `cv2.VideoCapture`: a camera that claims 30 fps, and sends a frame every `period` seconds."""

    def __init__(self):
        self.period = 0.01
        self.plugged_in = True
        self.bad_reads = 0
        self.openings = []
        self.requests = []
        self.mode = {cv2.CAP_PROP_FRAME_WIDTH: WIDTH, cv2.CAP_PROP_FRAME_HEIGHT: HEIGHT, cv2.CAP_PROP_FPS: 30}
        self.image = picture()

    def __call__(self, device, api):
        self.openings.append((device, api))
        return self

    def isOpened(self):
        return self.plugged_in

    def set(self, setting, value):
        self.requests.append((setting, value))
        self.mode.setdefault(setting, value)

    def get(self, setting):
        return self.mode.get(setting, 0)

    def read(self):
        time.sleep(self.period)
        self.bad_reads -= 1
        return (True, self.image.copy()) if self.plugged_in and self.bad_reads < 0 else (False, None)

    def release(self):
        pass


@pytest.fixture
def camera(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", FakeCamera())
    return cv2.VideoCapture
