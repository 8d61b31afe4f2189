"""Real servers on loopback that send the test scene in real time, and can stall, die and come back."""

import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from .media import BEEPS, eventually, ffmpeg_command, scene

PASSWORD = "hunter2"
# The system's interpreter, which has GStreamer's bindings.
_SYSTEM_PYTHON = "/usr/bin/python3"
_LISTENING = "0A"
# The patch vanishes during each beep.
_BLINK = "-vf negate=enable='between(mod(t,1),0.5,0.6)'"


class Server:
    def __init__(self, kind):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.kind = kind
        self.url = f"{'rtsp' if kind == 'rtsp' else 'http'}://admin:{PASSWORD}@127.0.0.1:{self.port}/live"
        self.start()

    def start(self):
        if not Path("/proc/net/tcp").exists():
            pytest.skip("needs Linux")
        self._process = subprocess.Popen(self._command(), stderr=subprocess.DEVNULL)
        # FFmpeg serves one connection, so readiness cannot be tested by making one.
        listening = f":{self.port:04X} 00000000:0000 {_LISTENING}"
        eventually(lambda: listening in Path("/proc/net/tcp").read_text() or self._process.poll() is not None)
        if self._process.poll() is not None and self.kind == "rtsp":
            pytest.skip("needs GStreamer's RTSP server, with its Python bindings and its base, good and ugly plugins")

    def stall(self):
        self._process.send_signal(signal.SIGSTOP)

    def kill(self):
        with suppress(ProcessLookupError):
            self._process.kill()
        self._process.wait()

    def _command(self):
        if self.kind == "rtsp":
            return [_SYSTEM_PYTHON, str(Path(__file__).with_name("rtsp_server.py")), str(self.port), PASSWORD]
        sending = {
            "http": f"-re {scene()} -re {BEEPS} {_BLINK} -c:v libx264 -tune zerolatency -g 10 -muxdelay 0 -f mpegts",
            "mjpeg": f"-re {scene(rate=10)} -f mpjpeg",
        }
        return ffmpeg_command(sending[self.kind], f"-flush_packets 1 -listen 1 http://127.0.0.1:{self.port}/live")
