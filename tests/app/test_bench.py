import json
import re
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from facesieve.app import open_source
from facesieve.app.bench import clip as clips
from facesieve.app.bench.clip import TimedFrame, filling, read_clip
from facesieve.app.bench.measure import doubts
from facesieve.app.bench.results import Row
from facesieve.app.bench.timing import Timings, take_turns
from facesieve.app.bench.yunet import peers
from facesieve.configs.loading import load_config
from facesieve.detector.simd import PATH


def yunet(path, takes_bytes=False):
    """A network with YuNet's outputs, whose face is any white cell of the coarsest grid."""
    entry = "uint8[1,h,w,3]" if takes_bytes else "float[1,3,h,w]"
    lines = [
        "floats = Cast<to=1>(frame)",
        f"x = Transpose<perm={[0, 3, 1, 2] if takes_bytes else [0, 1, 2, 3]}>(floats)",
    ]
    outputs, weights = [], []
    for stride in (8, 16, 32):
        lines.append(f"cells{stride} = AveragePool<kernel_shape=[{stride},{stride}], strides=[{stride},{stride}]>(x)")
        for kind, values in {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}.items():
            name, weight = f"{kind}_{stride}", 1 / 765 if (values, stride) == (1, 32) else 0.0
            weights.append(f"float[{values},3,1,1] w{name} = {{{','.join([str(weight)] * 3 * values)}}}")
            weights.append(f"int64[3] s{name} = {{1,-1,{values}}}")
            lines.append(f"c{name} = Conv<kernel_shape=[1,1]>(cells{stride}, w{name})")
            lines += [f"t{name} = Transpose<perm=[0,2,3,1]>(c{name})", f"{name} = Reshape(t{name}, s{name})"]
            outputs.append(f"float[1,n{stride},{values}] {name}")
    graph = f"g ({entry} frame) => ({','.join(outputs)}) <{','.join(weights)}> {{ {' '.join(lines)} }}"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["": 11]> {graph}'), path)
    return Path(path)


def test_every_combination_is_timed(command):
    choices = "--preset fast --resolution 320x240 --threads 1 --threads 2 --frames 6 --json --plot a.png"
    result = command("bench", *choices.split())
    found = json.loads(result.stdout)
    assert (found["source"], found["frames"], found["machine"]["vector_path"]) == ("demo", 6, PATH)
    assert [(row["name"], row["mode"], row["size"], row["threads"]) for row in found["rows"]] == [
        ("fast", mode, [320, 240], threads) for threads in (1, 2) for mode in ("detect", "track")
    ]
    for row in found["rows"]:
        assert 0 < row["median_ms"] <= row["p95_ms"] <= row["p99_ms"]
        assert row["faces"] >= 1 and 50 < row["peak_mb"] < 1000
    one, two = ([(stage["name"], stage["survivors"]) for stage in found["rows"][n]["stages"]] for n in (0, 2))
    assert one == two
    names, survivors = zip(*one, strict=True)
    assert names == ("pyramid", "prenetwork", *load_config("fast").modules)
    assert list(survivors) == sorted(survivors, reverse=True)
    assert Image.open("a.png").format == "PNG"


def test_the_answer_comes_first_and_the_stages_only_when_asked_for(command):
    text = command("bench", "--preset", "fast", "--preset", "balanced", "--frames", 2).stdout
    assert re.match(r"At 640x480, 1 thread, balanced follows faces at [\d,]+ frames a second. One core .* 30 fps", text)
    assert "prenetwork" not in text


def test_an_image_is_timed_beside_the_peer_and_not_tracked(command):
    cv2.imwrite("$a_$.png", np.zeros((64, 96, 3), np.uint8))
    peer = yunet("peer.onnx")
    result = command(
        "bench", "$a_$.png", "--preset", "fast", "--frames", 2, "--against", peer, "--plot", "a.svg", "--stages"
    )
    assert result.exit_code == 0
    assert result.stdout.startswith("At 96x64, 1 thread, fast searches")
    for words in ("96x64, 1 thread", "peer (OpenCV)", "peer (ONNX Runtime)", "prenetwork", "Decoding", "Kernels"):
        assert words in result.stdout
    assert "track" not in result.stdout


@pytest.mark.parametrize(
    ("shape", "runtimes", "note"),
    [
        ({}, ["OpenCV", "ONNX Runtime"], ""),
        ({"takes_bytes": True}, ["ONNX Runtime"], "OpenCV cannot run"),
    ],
)
def test_each_runtime_that_suits_the_model_finds_the_same_box(shape, runtimes, note):
    image = np.zeros((70, 100, 3), np.uint8)
    image[32:64, 64:96] = 255
    found, notes = peers(yunet("peer.onnx", **shape))
    assert [peer.name for peer in found] == [f"peer ({runtime})" for runtime in runtimes]
    assert note in " ".join(notes) and bool(note) == bool(notes)
    for peer in found:
        assert peer.runners((100, 70), 1)["detect"](image, 0)[:, :4].tolist() == [[48, 16, 32, 32]]


def test_a_model_of_fixed_size_gets_a_shrunk_frame_and_a_note():
    model = onnx.load(yunet("peer.onnx"))
    for side in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        side.dim_value = 64
    onnx.save(model, "peer.onnx")
    image = np.zeros((64, 128, 3), np.uint8)
    image[:, 64:] = 255
    found, notes = peers(Path("peer.onnx"))
    assert found[-1].runners((128, 64), 1)["detect"](image, 0).tolist() == [[32, -32, 64, 64]]
    assert "holds ONNX Runtime to 64x64" in notes[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.mp4", "cannot open missing.mp4"),
        ("--against missing.onnx", "cannot open missing.onnx"),
        ("--against old.png", "old.png is not a YuNet model"),
        ("--plot old.png", "old.png exists"),
        ("--plot a.txt", "choose an ending"),
        ("--resolution 99999x99999", "megapixels"),
        ("--frames 1 --min-face 1", "min_face"),
    ],
)
def test_bad_input_gets_one_line(command, arguments, message):
    Path("old.png").write_text("mine")
    result = command("bench", *arguments.split())
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert Path("old.png").read_text() == "mine"


def test_runners_take_turns_on_the_same_frames():
    calls = []
    runners = {name: lambda _, seconds, name=name: calls.append(f"{name}{seconds}") or "xy" for name in "ab"}
    timings = take_turns(runners, [[TimedFrame(None, 0), TimedFrame(None, 1)], [TimedFrame(None, 2)]])
    assert calls == ["a0", "a1", "b0", "b1", "b2", "a2"]
    assert timings["a"].figures()["faces"] == 2


def test_the_rate_counts_slow_frames_in_full():
    figures = Timings([0.001] * 96 + [0.101] * 4).figures()
    assert [figures[key] for key in ("fps", "median_ms", "p95_ms", "p99_ms")] == pytest.approx([200, 1, 1, 101])


@pytest.mark.parametrize(("cpu_ms", "warned"), [(9.8, False), (5, True)])
def test_a_busy_machine_is_pointed_out(cpu_ms, warned):
    row = Row("fast", "detect", (8, 8), 1, 100, 10, 10, 10, cpu_ms, 0, 0, [])
    assert any("got 50% of a core" in doubt for doubt in doubts([row])) == warned


def test_no_more_frames_are_held_than_fit(monkeypatch):
    monkeypatch.setattr(clips, "_MOST_BYTES", 4 * 640 * 480 * 3)
    with open_source("demo") as source:
        assert len(read_clip(source, 300).frames) == 4


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.tuples(st.integers(100, 400), st.integers(100, 400)))
def test_scaling_keeps_a_square_square(size):
    image = np.zeros((240, 320, 3), np.uint8)
    image[100:140, 140:180] = 255
    scaled = filling(size, image)
    _, _, width, height = cv2.boundingRect((scaled[..., 0] > 127).astype(np.uint8))
    assert scaled.shape == (size[1], size[0], 3) and abs(width - height) <= 2
