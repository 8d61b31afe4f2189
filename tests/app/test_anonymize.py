"""`facesieve anonymize` and `anonymize_file`, with the real tracker."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image

from facesieve import ConfigError, Tracker
from facesieve.app import Frame, open_source
from facesieve.app.anonymize import Anonymized, anonymize_file, files, passes, sensitive_tracker
from facesieve.app.anonymize.masking import masking_steps
from facesieve.app.result import Result

from ..portraits import scene
from .media import BEEPS, beep_times, clip, ffmpeg, frame_times, probe, records

IMAGE, BOXES = scene(("collins", 80, 110, 50), ("hopper", 240, 110, 60), size=(320, 240))


def film(name="in.mp4", options="", seconds=0.4):
    cv2.imwrite("scene.png", IMAGE)
    ffmpeg("-loop 1 -i scene.png", BEEPS, f"-t {seconds} -pix_fmt yuv420p -preset ultrafast", options, name)
    return Path(name)


def images(path):
    with open_source(path) as source:
        return [frame.image for frame in source]


def filled(image, boxes=BOXES, share=0.9):
    return [(image[y1:y2, x1:x2].max(axis=2) < 24).mean() >= share for x1, y1, x2, y2 in np.array(boxes, int)]


def write_lines(lines, path=Path("edited.jsonl")):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def blank_lines(count=10):
    return [{"frame": index, "time": index / 25, "faces": []} for index in range(count)]


@pytest.fixture
def fill(command):
    return lambda source, *arguments: command("anonymize", source, "--style", "fill", *arguments)


def test_every_face_is_masked_in_every_frame_and_the_sound_is_kept(fill):
    result = fill(film(seconds=1.6), "-o", "out.mp4")
    assert "sound kept" in result.stderr
    assert [filled(image) for image in images("out.mp4")] == [[True, True]] * 40
    assert frame_times("out.mp4") == frame_times("in.mp4")
    assert beep_times("out.mp4") == pytest.approx([0.5, 1.5], abs=0.03)


def test_mute_drops_the_sound(fill):
    assert "sound dropped" in fill(film(), "-o", "out.mp4", "--mute").stderr
    assert probe("out.mp4", "stream", "a")["streams"] == []


def test_a_small_face_is_masked(fill):
    image, boxes = scene(("hopper", 100, 100, 14), size=(320, 240))
    cv2.imwrite("in.png", image)
    fill("in.png", "-o", "out.png")
    assert filled(cv2.imread("out.png"), boxes) == [True]


def test_non_square_pixels_are_masked_in_place(fill):
    fill(film(options="-vf scale=160:240,setsar=2"), "-o", "out.mp4")
    assert filled(images("out.mp4")[0], BOXES / (2, 1, 2, 1)) == [True, True]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_photograph_on_its_side_with_no_tag_is_masked(fill, turns):
    cv2.imwrite("in.jpg", np.rot90(IMAGE, turns).copy())
    fill("in.jpg", "-o", "out.png")
    result = np.rot90(cv2.imread("out.png"), -turns)
    assert filled(result) == [True, True]
    assert result[200:].mean() > 40


def test_a_face_that_is_drawn_in_transparency_alone_is_masked(fill):
    cv2.imwrite("in.png", np.dstack([np.full_like(IMAGE, 255), cv2.cvtColor(IMAGE, cv2.COLOR_BGR2GRAY)]))
    fill("in.png", "-o", "out.png")
    written = cv2.imread("out.png", cv2.IMREAD_UNCHANGED)
    assert filled(255 - written[..., 3:]) == filled(written[..., :3]) == [True, True]
    assert written[200:, :, 3].max() < 255


def test_a_face_under_a_videos_transparency_does_not_come_out(command):
    cv2.imwrite("in.png", np.dstack([IMAGE, np.zeros_like(IMAGE[..., 0])]))
    ffmpeg("-loop 1 -i in.png -frames:v 2 -c:v prores_ks -profile:v 4444 -pix_fmt yuva444p10le in.mov")
    command("anonymize", "in.mov", "-o", "out.mp4")
    assert np.ptp(images("out.mp4")) < 8


def test_a_photograph_carries_out_no_tag_and_no_second_picture(fill):
    exif, picture = Image.Exif(), Image.fromarray(np.rot90(IMAGE[..., ::-1]))
    exif[274], exif[270], exif[34853] = 6, "Secret Street", {1: "N", 2: (51.0, 30.0, 0.0)}
    picture.save("in.jpg", "MPO", exif=exif, comment="Secret", xmp=b"Secret", save_all=True, append_images=[picture])
    fill("in.jpg", "-o", "out.jpg")
    written = Path("out.jpg").read_bytes()
    assert filled(cv2.imread("out.jpg")) == [True, True]
    assert (written.count(b"\xff\xd8\xff"), b"Exif" in written, b"Secret" in written) == (1, False, False)


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv"])
def test_a_video_carries_out_no_other_stream_and_no_tag(fill, output):
    Path("words.srt").write_text("1\n00:00:00,000 --> 00:00:00,300\nSecret\n")
    ffmpeg(
        "-i",
        film("plain.mp4"),
        "-i scene.png -i words.srt -map 0 -map 0:v -map 1 -map 2 -c copy -c:s mov_text -disposition:v:2 attached_pic",
        "-timecode 01:00:00:00 -metadata location=+51.5000-000.1200/ -metadata title=Secret",
        "-metadata:s handler_name=Secret in.mp4",
    )
    fill("in.mp4", "-o", output)
    streams = json.loads(ffprobe_all(output))["streams"]
    assert [stream["codec_type"] for stream in streams] == ["video", "audio"]
    assert "+51.5" in ffprobe_all("in.mp4")
    assert "+51.5" not in ffprobe_all(output)
    assert b"Secret" not in Path(output).read_bytes()


def ffprobe_all(path):
    return json.dumps(probe(path, "stream:format:stream_tags:format_tags", ""))


@pytest.mark.parametrize("options", [[], ["--review", "sheet.jpg"]])
def test_a_truncated_video_is_masked_to_where_it_breaks_off(fill, options):
    whole = film("whole.mp4", "-g 1 -an -movflags faststart").read_bytes()
    Path("in.mp4").write_bytes(whole[: int(probe("whole.mp4", "packet=pos")["packets"][3]["pos"])])
    result = fill("in.mp4", "-o", "out.mp4", *options)
    assert (result.exit_code, "truncated" in result.stderr) == (1, True)
    assert [filled(image) for image in images("out.mp4")] == [[True, True]] * 3


def test_a_failed_search_writes_none_of_the_frames_that_it_could_still_have_masked(monkeypatch):
    update = Tracker.update

    def fail_late(self, image, seconds):
        if seconds > 1.21:
            raise MemoryError
        return update(self, image, seconds)

    monkeypatch.setattr(Tracker, "update", fail_late)
    with pytest.raises(MemoryError):
        anonymize_file(film(seconds=1.6), "out.mp4", style="fill")
    assert [filled(image) for image in images("out.mp4")] == [[True, True]] * 6


def test_the_review_sheet_shows_each_face_and_the_masked_frame(fill):
    fill(film(), "--review", "sheet.png", "--tracks", "masks.jsonl")
    sheet = cv2.imread("sheet.png")
    assert len(Tracker(min_score=0.9).update(sheet, 0)) >= 10
    assert filled(sheet[-368:-8, 8:488], BOXES * 1.5) == [True, True]


def test_the_track_file_renders_the_same_video_again(command):
    command("anonymize", film(), "-o", "first.mp4", "--tracks", "masks.jsonl")
    command("anonymize", "in.mp4", "-o", "second.mp4", "--from-tracks", "masks.jsonl")
    assert np.array_equal(images("first.mp4"), images("second.mp4"))


@pytest.mark.parametrize(("start", "frames"), [(0, [2, 3, 4]), (0.12, [0, 1])])
def test_a_box_added_by_hand_is_masked_until_its_last_frame(fill, start, frames):
    lines = blank_lines()
    lines[2]["faces"].append({"box": [20, 10, 60, 50], "until": 4})
    edited = write_lines(lines)
    edited.write_bytes(b"\xef\xbb\xbf" + edited.read_bytes().replace(b"\n", b"\r\n\r\n"))
    fill(clip(Path("in.mp4"), seconds=0.4), "-o", "out.mp4", "--from-tracks", edited, "--start", start)
    assert [n for n, image in enumerate(images("out.mp4")) if all(filled(image, [(22, 12, 58, 48)], 1))] == frames


def test_faces_from_run_are_grown_to_heads(command, fill):
    command("run", film(), "--no-show", "--tracks", "faces.jsonl")
    fill("in.mp4", "-o", "out.mp4", "--from-tracks", "faces.jsonl")
    picture = images("out.mp4")[0]
    assert filled(picture, BOXES, 1) == [True, True]
    assert filled(picture, BOXES + (-3, -10, 3, 0), 0.95) == [True, True]  # an oval misses corners  # noqa: RUF005


def with_face(**face):
    return [line | {"faces": [face]} if line["frame"] == 6 else line for line in blank_lines()]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "is empty"),
        (["frame,time"], "line 1: expected one whole JSON object"),
        (blank_lines(6), "no line for the frame at 0.240 s"),
        (blank_lines(12), "more frames"),
        (blank_lines()[::2], "line 2: expected frame 1"),
        (with_face(bbox=[1, 1, 9, 9]), "line 7: unknown key 'faces.0.bbox'"),
        (with_face(box=[50, 50, 20, 20]), "not left, top, right, bottom"),
        (with_face(box=[1, 1, 9, float("nan")]), "line 7: bad value nan for faces.0.box.3"),
        (with_face(box=[1, 1, 9, 9], until=3), "3 has passed"),
        (with_face(box=[1, 1, 9, 9], oval=[1, 1, 9, 9, 1]), "faces.0.oval.4"),
        (with_face(box=[1, 1, 9, 9], oval=[9, 1, 1, 9, 0]), "oval [9.0, 1.0, 1.0, 9.0] is not left"),
        ([{"version": 3, "new": 1}], "version 3 is from a later release"),
        (with_face(box=[500, 1, 600, 9]), "outside the picture"),
    ],
)
def test_a_wrong_track_file_is_one_line_and_leaves_no_video(fill, lines, message):
    result = fill(clip(Path("in.mp4"), seconds=0.4), "-o", "out.mp4", "--from-tracks", write_lines(lines))
    (line,) = result.stderr.splitlines()
    assert message in line
    assert (result.exit_code, Path("out.mp4").exists()) == (1, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demo", "say where the result goes"),
        ("demo -o out.mp4 --keep 1-3", "not a list of the review's codes"),
        ("demo -o out.mp4 --keep 2,7", "Run with --review"),
        ("demo -o out.mp4 --margin nan", "must be a number"),
        ("demo -o out.mp4 --tracks out.csv", "must end in .jsonl"),
        ("demo -o out.mp4 --review sheet.pdf", "choose an ending"),
        ("demo -o out.mp4 --from-tracks gone.jsonl", "No such file"),
        ("demo -o out.mp4 --from-tracks a.jsonl --min-face 30", "leave out --min-face"),
        ("demo -o out.mp4 --from-tracks a.jsonl --tracks a.jsonl", "is the input"),
        ("0 -o out.mp4 --keep k3mf7a", "is live"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(fill, camera, arguments, message):
    result = fill(*arguments.split())
    assert result.exit_code
    assert message in result.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "line", ['"faces": [{"box": [1, 1, 9, 9], "box": [20, 1, 29, 9]}]', '"faces": [{"box": [1, 1, 9, 9]}], "faces": []']
)
def test_a_repeated_key_is_an_error(fill, line):
    cv2.imwrite("in.png", IMAGE)
    Path("masks.jsonl").write_text(f'{{"frame": 0, "time": 0, {line}}}')
    assert "is repeated" in fill("in.png", "-o", "out.png", "--from-tracks", "masks.jsonl").stderr


def test_masks_are_scaled_to_the_same_footage_at_another_size(fill):
    fill(film("proxy.mkv", "-vf scale=160:120 -crf 30"), "--tracks", "masks.jsonl")
    result = fill(film(), "-o", "out.mp4", "--from-tracks", "masks.jsonl")
    assert "smaller copy (160x120)" in result.stderr
    assert [filled(image) for image in images("out.mp4")] == [[True, True]] * 10


def as_version_1(lines):
    """As the first release wrote them."""
    keys = ("id", "box", "score", "landmarks")
    return [
        {"frame": line["frame"], "time": line["time"], "faces": [{key: f[key] for key in keys} for f in line["faces"]]}
        for line in lines
    ]


@pytest.mark.parametrize(
    ("options", "version", "message"),
    [
        ("-vf hflip", 2, "other footage"),
        ("-vf vflip,scroll=hpos=0.25", 1, "no face"),
        ("-vf scale=640:480", 1, "no face"),
    ],
)
def test_masks_of_other_footage_are_refused_and_cost_no_older_output(fill, options, version, message):
    fill(film(), "--tracks", "masks.jsonl")
    lines = records(Path("masks.jsonl"))
    edited = write_lines(lines if version == 2 else as_version_1(lines))
    Path("out.mp4").write_text("older")
    result = fill(film("other.mp4", options), "-o", "out.mp4", "--from-tracks", edited, "--force")
    assert (result.exit_code, message in result.stderr, Path("out.mp4").read_text()) == (1, True, "older")


def test_the_masks_of_a_version_1_file_are_whole_boxes(fill):
    fill(film(), "--tracks", "masks.jsonl")
    lines = as_version_1(records(Path("masks.jsonl")))
    fill("in.mp4", "-o", "out.mp4", "--from-tracks", write_lines(lines))
    boxes = np.array([face["box"] for face in lines[0]["faces"] if face["score"] > 0.9]) + (2, 2, -2, -2)  # noqa: RUF005
    assert filled(images("out.mp4")[0], boxes, 1) == [True, True]


def test_the_edited_box_of_an_oval_is_masked_whole(fill):
    cv2.imwrite("in.png", IMAGE)
    fill("in.png", "--tracks", "masks.jsonl")
    (line,) = records(Path("masks.jsonl"))
    line["faces"][0]["box"] = [10, 10, 150, 230]
    fill("in.png", "-o", "out.png", "--from-tracks", write_lines([line]))
    assert filled(cv2.imread("out.png"), [[10, 10, 150, 230]], 1) == [True]


def test_a_box_and_a_margin_each_hide_more(fill):
    cv2.imwrite("in.png", IMAGE)
    black = []
    for options in ([], ["--shape", "box"], ["--shape", "box", "--margin", 0.1]):
        fill("in.png", "-o", "out.png", "--force", "--min-score", 0.9, *options)
        black.append((cv2.imread("out.png").max(axis=2) == 0).sum())
    assert np.divide(black[1:], black[:-1]) == pytest.approx([4 / np.pi, 1.2**2], rel=0.06)


@pytest.mark.parametrize(("turn", "turns"), [("transpose=cclock", 1), ("hflip,vflip", 2)])
def test_a_video_on_its_side_with_no_tag_is_masked(fill, turn, turns):
    fill(film(options=f"-vf {turn}", seconds=0.12), "-o", "out.mp4")
    assert [filled(np.rot90(image, -turns)) for image in images("out.mp4")] == [[True, True]] * 3


def test_a_camera_is_masked_from_its_first_frame(fill, camera):
    camera.image = IMAGE
    fill(0, "-o", "out.mp4", "--end", 0.3)
    assert np.all([filled(image) for image in images("out.mp4")], axis=0).tolist() == [True, True]


@pytest.mark.parametrize(("options", "first"), [({}, 0), ({"delay": 0}, 4)])
def test_a_live_source_is_held_back_for_a_face_that_is_found_late(monkeypatch, options, first):
    source, update = SimpleNamespace(live=True, still=False, finished=True), Tracker.update
    tracking, masking = masking_steps(source, sensitive_tracker(min_score=0.9), **options)
    monkeypatch.setattr(Tracker, "update", lambda self, image, at: update(self, image, at)[: 9 * (at > 0.15)])
    results = masking(tracking(Result(Frame(IMAGE, index / 25, 1 / 25, index)) for index in range(6)))
    assert [len(result.masks) for result in results] == [0] * first + [2] * (6 - first)


def test_a_file_that_is_too_large_to_hold_gives_the_same_video_in_two_passes(monkeypatch):
    anonymize_file(film(), "one.mp4")
    monkeypatch.setattr(passes, "_MOST_PIXELS_A_SECOND", 1000)
    monkeypatch.setattr(files, "masking_steps", None)
    assert anonymize_file("in.mp4", "two.mp4").sound
    assert np.array_equal(images("one.mp4"), images("two.mp4"))


def test_a_source_with_no_face_is_pointed_out(fill):
    cv2.imwrite("in.png", np.full((60, 60, 3), 128, np.uint8))
    assert "nothing is masked" in fill("in.png", "-o", "out.png").stderr


def test_the_function_works_off_the_main_thread_and_numbers_each_file_afresh():
    tracker, source = sensitive_tracker(min_score=0.9), film()
    with ThreadPoolExecutor(1) as pool:
        results = list(pool.map(lambda name: anonymize_file(source, name, tracker, style="fill"), ["a.mp4", "b.mkv"]))
    assert results == [Anonymized(frames=10, tracks=2, damaged=0, sound=True)] * 2
    assert filled(images("b.mkv")[0]) == [True, True]
    with pytest.raises(ConfigError, match="choose from blur"):
        anonymize_file(source, "c.mp4", style="smudge")


def test_a_config_changes_only_what_it_names_and_an_option_overrides_it():
    config = sensitive_tracker(config={"min_face": 16, "min_score": 0.3}, min_score=0.2).config
    assert (config.min_face, config.min_score, config.tracking.find_within) == (16, 0.2, 0)


@pytest.mark.parametrize("layout", ["yuv420p", "yuv444p"])
def test_the_default_blur_wipes_the_detail_from_each_plane_of_a_video(command, layout):
    def planes(name):
        raw = np.frombuffer(
            ffmpeg("-i", name, "-sws_flags bilinear -pix_fmt yuv420p -f rawvideo -").stdout, np.uint8
        ).reshape(3, -1)
        luma, chroma = raw[:, : 240 * 320].reshape(3, 240, 320), raw[:, 240 * 320 :].reshape(3, 2, 120, 160)
        return luma[:, ::2, ::2].astype(float), chroma[:, 0].astype(float), chroma[:, 1].astype(float)

    cv2.imwrite(
        "noise.png", np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8).repeat(2, 0).repeat(2, 1)
    )
    ffmpeg(f"-loop 1 -i noise.png -frames:v 3 -pix_fmt {layout} -crf 1 -preset ultrafast in.mp4")
    lines = blank_lines(3)
    lines[0]["faces"].append({"box": [140, 60, 280, 200], "until": 2})
    command("anonymize", "in.mp4", "-o", "out.mp4", "--crf", 1, "--from-tracks", write_lines(lines))
    inside, outside = np.s_[:, 30:100, 70:140], np.s_[:, :, :66]
    for before, after in zip(planes("in.mp4"), planes("out.mp4"), strict=True):
        assert (after[inside].std(axis=(1, 2)) < 0.2 * before[inside].std()).all()
        assert after[inside].mean() == pytest.approx(before[inside].mean(), abs=2)
        assert abs(after - before)[outside].mean() < 0.2 * before[outside].std()


def test_no_face_is_found_in_a_video_after_the_default_blur(command):
    command("anonymize", film(seconds=0.12), "-o", "out.mp4")
    assert [len(Tracker(min_score=0.9).update(images(name)[-1], 0)) for name in ("in.mp4", "out.mp4")] == [2, 0]
