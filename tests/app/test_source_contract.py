"""What holds for every kind of source."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest

from facesieve.app import SourceError, open_source

from .media import clip, picture

LIVE = ["camera", "http", "mjpeg", "rtsp"]


@pytest.fixture
def download(tmp_path):
    clip(Path("clip.mp4"), "-movflags faststart")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/clip.mp4"
        server.shutdown()


@pytest.fixture(params=["video", "image", "demo", "download", *LIVE])
def kind(request):
    return request.param


@pytest.fixture
def name(kind, request):
    match kind:
        case "video":
            return clip(Path("clip.mp4"))
        case "image":
            cv2.imwrite("image.png", picture())
            return "image.png"
        case "demo":
            return "demo"
        case "download":
            return request.getfixturevalue("download")
        case "camera":
            request.getfixturevalue("camera")
            return 0
    return request.getfixturevalue("serve")(kind).url


def test_frames_are_numbered_timed_bgr_images_and_end_with_the_span(kind, name):
    with open_source(name, end=0.9) as source:
        frames = list(source)
        assert source.finished
        with pytest.raises(SourceError, match="read already"):
            list(source)
    assert source.live == (kind in LIVE)
    assert source.still == (kind == "image")
    assert len(frames) == 1 if source.still else len(frames) > 1
    assert [frame.index for frame in frames] == list(range(len(frames)))
    assert frames[0].time == 0
    assert all(earlier.time < later.time < 0.9 for earlier, later in pairwise(frames))
    for frame in frames:
        assert frame.image.dtype == np.uint8
        assert frame.image.shape == (*frames[0].image.shape[:2], 3)
        assert frame.image.flags.c_contiguous
        assert frame.image.flags.writeable
    assert not any(np.shares_memory(one.image, other.image) for one, other in pairwise(frames))


def test_stopping_ends_the_loop_and_the_thread(name):
    threads = set(threading.enumerate())
    with open_source(name) as source:
        frames = iter(source)
        next(frames)
        source.stop()
        assert not list(islice(frames, 1))
    assert not source.finished
    assert "facesieve-reader" not in {thread.name for thread in set(threading.enumerate()) - threads}
