"""Makes test media and inspects results with the system's FFmpeg, which shares no code path with the product."""

import json
import shutil
import subprocess
import time

import numpy as np
import pytest

WIDTH, HEIGHT = 160, 120
# A white patch, which the scripted tracker takes for a face, on a skin-coloured ground.
PATCH = (20, 10, 60, 50)
GROUND = (70, 100, 160)


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"needs {program}")


def ffmpeg_command(*arguments):
    """Strings are split at spaces; paths are not."""
    need("ffmpeg", "ffprobe")
    words = [word for each in arguments for word in (each.split() if isinstance(each, str) else [str(each)])]
    return ["ffmpeg", "-v", "error", "-nostdin", "-y", *words]


def ffmpeg(*arguments):
    return subprocess.run(ffmpeg_command(*arguments), check=True, capture_output=True)


def scene(rate=25):
    """FFmpeg's arguments for an endless input that shows `picture()`."""
    ground = "0x{2:02x}{1:02x}{0:02x}".format(*GROUND)
    return f"-f lavfi -i color={ground}:{WIDTH}x{HEIGHT}:r={rate},drawbox=20:10:40:40:white:fill"


# Silent, but for a beep from 0.5 to 0.6 s in every second.
BEEPS = "-f lavfi -i aevalsrc='sin(3000*t)*between(mod(t,1),0.5,0.6)/2':s=48000"


def clip(path, options="", seconds=1, sound=False):
    ffmpeg(scene(), BEEPS if sound else "", f"-t {seconds}", options, path)
    return path


def picture():
    image = np.full((HEIGHT, WIDTH, 3), GROUND, np.uint8)
    image[PATCH[1] : PATCH[3], PATCH[0] : PATCH[2]] = 255
    return image


def probe(path, entries, streams="v"):
    command = ["ffprobe", "-v", "error", "-of", "json", "-select_streams", streams, "-show_entries", entries, path]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def stream(path, kind="v"):
    return probe(path, "stream", kind)["streams"][0]


def duration(path):
    return float(probe(path, "format")["format"]["duration"])


def frame_times(path):
    return sorted(float(packet["pts_time"]) for packet in probe(path, "packet=pts_time")["packets"])


def first_image(path):
    about = stream(path)
    pixels = ffmpeg(
        "-i", path, "-frames:v 1 -sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt bgr24 -"
    ).stdout
    return np.frombuffer(pixels, np.uint8).reshape(about["height"], about["width"], 3)


def beep_times(path):
    """When each beep begins, on the file's own clock."""
    heard = ffmpeg("-copyts -i", path, "-af aresample=8000:async=1:first_pts=0:min_hard_comp=0.005 -ac 1 -f f32le -")
    loud = np.flatnonzero(np.abs(np.frombuffer(heard.stdout, np.float32)) > 0.15) / 8000
    return loud[np.diff(loud, prepend=-1) > 0.2].tolist()


def plays(path):
    return not ffmpeg("-i", path, "-fps_mode passthrough -enc_time_base 1/90000 -f null -").stderr


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def eventually(condition, seconds=30):
    """The first true answer. The limit only keeps a failure from hanging the tests."""
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return answer
