"""The live path, against real servers on loopback."""

import logging
import math
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from facesieve.app import SourceError, open_source
from facesieve.app.sources.stream import keep_up

from .media import beep_times, eventually, frame_times, plays, records
from .servers import PASSWORD


@pytest.mark.parametrize("kind", ["http", "rtsp"])
def test_a_slow_consumer_gets_new_frames_and_not_a_backlog(serve, kind):
    times = []
    with open_source(serve(kind).url) as source:
        for frame in islice(source, 5):
            times.append(frame.time)
            time.sleep(0.3)
    # A queue would advance by 0.04 s a frame.
    assert times[-1] - times[1] > 0.5


@pytest.mark.parametrize("kind", ["http", "rtsp"])
def test_a_stream_that_stalls_dies_and_comes_back_is_picked_up(serve, kind, caplog, monkeypatch):
    monkeypatch.setattr("facesieve.app.sources.demuxer.TIMEOUT", 1.5)
    caplog.set_level(logging.INFO)
    server = serve(kind)
    with open_source(server.url) as source:
        frames = iter(source)
        seen = list(islice(frames, 5))
        server.stall()
        eventually(lambda: "no answer in 1.5 s" in caplog.text)
        server.kill()
        server.start()
        eventually(lambda: "is back" in caplog.text)
        seen += islice(frames, 5)
    steps = [later.time - earlier.time for earlier, later in pairwise(seen)]
    assert min(steps) > 0
    assert max(steps) > 1, "the gap is part of the timeline"
    assert PASSWORD not in caplog.text


def test_motion_jpeg_is_stamped_on_arrival_and_not_at_ffmpeg_s_25_fps(serve):
    with open_source(serve("mjpeg").url) as source:
        times = [frame.time for frame in islice(source, 12)]
    assert np.median(np.diff(times)) > 0.07


def test_a_wrong_password_is_named_and_not_shown(serve):
    with pytest.raises(SourceError, match="401") as caught:
        open_source(serve("rtsp").url.replace(PASSWORD, "letmein"), reconnect=math.inf)
    assert "letmein" not in str(caught.value)


def test_a_recording_goes_on_across_a_reconnection_with_its_sound(serve, spawn):
    server, tracks = serve("http"), Path("out.jsonl")
    process = spawn(server.url, "--no-show", "--output", "out.mp4", "--tracks", tracks)
    eventually(lambda: lines_in(tracks))
    server.kill()
    server.start()
    before = lines_in(tracks)
    eventually(lambda: lines_in(tracks) > before + 45)
    process.terminate()
    assert process.wait() == 0
    assert plays("out.mp4")
    assert frame_times("out.mp4") == pytest.approx([line["time"] for line in records(tracks)], abs=0.03)
    assert_in_step(tracks, "out.mp4", after=before + 5)


def assert_in_step(tracks, video, after=0):
    """The server hides the patch during each beep."""
    blink = next(line["time"] for line in records(tracks)[after:] if not line["faces"])
    assert np.abs(np.subtract(beep_times(video), blink)).min() < 0.12


def lines_in(path):
    return path.read_text().count("\n") if path.exists() else 0


def test_a_lost_stream_is_an_error_that_keeps_the_outputs_and_the_password(serve, spawn, tmp_path):
    server = serve("http")
    process = spawn(server.url, "--no-show", "--reconnect", 0.1, "--output", "out.mp4", "--tracks", "out.jsonl")
    eventually(lambda: lines_in(Path("out.jsonl")) > 40)
    server.kill()
    _, errors = process.communicate()
    assert process.returncode == 1
    assert errors.splitlines()[-1].startswith(f"Error: lost http://127.0.0.1:{server.port}")
    assert plays("out.mp4")
    assert len(frame_times("out.mp4")) == len(records(Path("out.jsonl")))
    assert_in_step(Path("out.jsonl"), "out.mp4")
    assert PASSWORD not in errors
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_ctrl_c_ends_a_stalled_stream_as_a_success(serve, spawn):
    server = serve("mjpeg")
    process = spawn(server.url, "--no-show", "--output", "out.mp4", "--tracks", "out.jsonl")
    eventually(lambda: lines_in(Path("out.jsonl")) > 3)
    server.stall()
    process.send_signal(signal.SIGINT)
    eventually(lambda: Path("out.mp4").exists() and b"moof" not in Path("out.mp4").read_bytes())
    server.kill()
    assert process.wait() == 0
    assert len(frame_times("out.mp4")) == len(records(Path("out.jsonl")))


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
def test_a_live_recording_survives_kill_9(serve, spawn, name):
    process = spawn(serve("http").url, "--no-show", "--output", name, "--tracks", "out.jsonl")
    tracks = Path("out.jsonl")
    eventually(lambda: lines_in(tracks) and records(tracks)[-1]["time"] > 2.6)
    process.kill()
    process.wait()
    assert plays(name)
    assert frame_times(name)[-1] > records(tracks)[-1]["time"] - 2


@pytest.mark.parametrize("decoding", [0.01, 0.1])
def test_delay_is_bounded_when_decoding_is_slower_than_the_stream(decoding):
    clock = SimpleNamespace(now=0.0)

    def sent():
        for number in range(2000):
            clock.now = max(clock.now, number / 25)
            yield SimpleNamespace(dts=number, time_base=Fraction(1, 25), is_keyframe=number % 50 == 0)

    decoded = []
    for packet in keep_up(sent(), lambda: clock.now):
        assert clock.now - packet.dts / 25 < 1.2
        assert packet.is_keyframe or packet.dts == decoded[-1] + 1
        decoded.append(packet.dts)
        clock.now += decoding
    assert len(decoded) == 2000 if decoding < 1 / 25 else 500 < len(decoded) < 2000


def test_reconnect_also_waits_for_a_stream_that_is_not_up_yet(serve, caplog):
    server = serve("http")
    server.kill()
    with pytest.raises(SourceError, match="refused"):
        open_source(server.url)
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(open_source, server.url, reconnect=30)
        eventually(lambda: "waiting up to 30 s" in caplog.text)
        server.start()
        with opening.result() as source:
            assert next(iter(source)).index == 0
    assert PASSWORD not in caplog.text
