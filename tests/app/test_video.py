"""Awkward video files, from reading them to the video that is written."""

import shutil
import sys
import time
from pathlib import Path

import av
import numpy as np
import pytest

from facesieve.app import open_source

from .media import (
    BEEPS,
    GROUND,
    PATCH,
    beep_times,
    clip,
    duration,
    ffmpeg,
    first_image,
    frame_times,
    picture,
    plays,
    probe,
    records,
    scene,
    stream,
)

OUT, TRACKS = Path("out.mp4"), Path("out.jsonl")


@pytest.fixture
def convert(run):
    """Runs a file through to out.mp4 and out.jsonl, and gives the records."""

    def convert(path, *options):
        result = run(path, "--output", OUT, "--tracks", TRACKS, *options)
        assert result.exit_code == 0, result.stderr
        assert plays(OUT)
        return records(TRACKS)

    return convert


def box_in(record):
    return pytest.approx(record["faces"][0]["box"], abs=2)


def ground_of(image):
    return pytest.approx(image[80:110, 90:150].mean(axis=(0, 1)).tolist(), abs=5)


def test_the_output_plays_in_browsers_and_shows_the_faces(convert):
    convert(clip(Path("in.avi"), "-c:v mjpeg -pix_fmt yuvj444p"))
    about, content = stream(OUT), OUT.read_bytes()
    assert (about["codec_name"], about["pix_fmt"], about["width"], about["height"]) == ("h264", "yuv420p", 160, 120)
    assert content.index(b"moov") < content.index(b"mdat")
    assert b"moof" not in content
    assert duration(OUT) == pytest.approx(1, abs=0.002)
    assert first_image(OUT)[35, PATCH[0]].tolist() == pytest.approx([0, 200, 255], abs=70)
    assert {path.name for path in Path().iterdir()} == {"in.avi", OUT.name, TRACKS.name}


def test_drawing_does_not_leak_into_later_frames(convert):
    found = convert(clip(Path("in.mp4"), "-bf 0", seconds=2))
    assert all(record["faces"] == found[0]["faces"] for record in found)


def test_a_slow_consumer_loses_no_frame_of_a_file():
    with open_source(clip(Path("in.mp4"))) as source:
        times = [time.sleep(0.005) or frame.time for frame in source]
    assert times == pytest.approx(np.arange(25) / 25)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_rotation_is_applied(convert, quarter_turns, mirrored):
    stored = np.rot90(np.fliplr(picture()) if mirrored else picture(), -quarter_turns)
    with av.open("in.mov", "w") as file:
        video = file.add_stream("libx264", 25, width=stored.shape[1], height=stored.shape[0])
        video.set_display_rotation(90 * quarter_turns, hflip=mirrored)
        file.mux(video.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(stored), "bgr24")) + video.encode())
    assert box_in(convert("in.mov")[0]) == PATCH
    assert np.abs(first_image(OUT)[60:].astype(int) - GROUND).max() < 20
    assert "side_data_list" not in stream(OUT)


def test_a_variable_frame_rate_keeps_each_timestamp_and_the_sound_in_step(convert):
    source = clip(Path("in.mp4"), "-vf select='lt(n,10)+gt(n,39)+not(mod(n,7))' -fps_mode vfr", seconds=2, sound=True)
    found = convert(source)
    assert [record["time"] for record in found] == pytest.approx(frame_times(source), abs=1e-5)
    assert frame_times(OUT) == pytest.approx(frame_times(source), abs=1e-5)
    assert duration(OUT) == pytest.approx(2, abs=0.03)
    assert beep_times(OUT) == pytest.approx([0.5, 1.5], abs=0.005)


@pytest.mark.parametrize(
    ("name", "options", "codec"),
    [
        ("in.mp4", "-c:a aac", "aac"),
        ("in.mkv", "-c:a libmp3lame", "mp3"),
        ("in.mov", "-c:a pcm_s16le -ac 6", "aac"),
        ("in.avi", "-c:a pcm_mulaw -ar 8000", "aac"),
        ("in.webm", "-c:v libvpx -c:a libopus", "aac"),
        ("in.ts", "-c:a aac", "aac"),
        ("in.wmv", "-c:a wmav2", "aac"),
    ],
)
def test_sound_is_kept_and_in_step(convert, name, options, codec):
    source = clip(Path(name), options, seconds=2, sound=True)
    convert(source)
    assert stream(OUT, "a")["codec_name"] == codec
    assert stream(OUT, "a")["channels"] == stream(source, "a")["channels"]
    assert np.subtract(beep_times(OUT), frame_times(OUT)[0]) == pytest.approx([0.5, 1.5], abs=0.04)


def test_every_sound_track_is_copied_bit_for_bit_even_past_the_last_frame(convert):
    ffmpeg("-t 1", scene(), "-t 3", BEEPS, "-map 0 -map 1 -map 1 -metadata:s:a:1 language=fra in.mp4")
    convert("in.mp4")
    checksums = [ffmpeg("-i", path, "-map 0:a -c copy -f streamhash -").stdout for path in (Path("in.mp4"), OUT)]
    assert checksums[0] == checksums[1]
    assert stream(OUT, "a:1")["tags"]["language"] == "fra"


def test_mute(convert):
    convert(clip(Path("in.mp4"), sound=True), "--mute")
    assert probe(OUT, "stream", "a")["streams"] == []


@pytest.mark.parametrize("name", ["out.mov", "out.mkv"])
def test_other_containers(run, name):
    run(clip(Path("in.mp4"), "-vf setsar=4/3", sound=True), "--output", name)
    assert plays(name)
    assert duration(name) == pytest.approx(1, abs=0.05)
    assert stream(name)["sample_aspect_ratio"] == "4:3"
    assert beep_times(name)[0] - frame_times(name)[0] == pytest.approx(0.5, abs=0.005)


def test_an_odd_size_is_padded_by_a_pixel(convert):
    convert(clip(Path("in.mkv"), "-vf format=bgr0,crop=159:119:0:0 -c:v ffv1"))
    image = first_image(OUT)
    assert image.shape == (120, 160, 3)
    assert image[-1, -1].tolist() == pytest.approx(GROUND, abs=8)


@pytest.mark.parametrize(
    "options",
    [
        "-pix_fmt yuv420p10le",
        "-pix_fmt yuvj420p",
        "-vf scale=out_range=pc,format=yuv420p10le -color_range pc",
        "-vf scale=out_color_matrix=bt709 -colorspace bt709",
        "-bsf:v h264_metadata=colour_primaries=0:transfer_characteristics=0",
        "-bsf:v h264_metadata=matrix_coefficients=3",
        "-c:v png",
        "-c:v rawvideo -pix_fmt bgr24",
        "-c:v prores",
        "-flags +ildct+ilme -vf setfield=tff",
        "-c:v mpeg2video -q:v 1 -flags +ildct+ilme -vf setfield=bff,format=yuv422p",
    ],
)
def test_colours_match_the_source(convert, options):
    source = clip(Path("in.mov"), options, seconds=0.4)
    assert len(convert(source)) == 10
    with open_source(source) as frames:
        assert ground_of(next(iter(frames)).image) == GROUND
    assert ground_of(first_image(OUT)) == GROUND


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_is_mapped_to_standard_range_and_not_washed_out(convert, transfer):
    to_hdr = f"zscale=tin=bt709:pin=bt709:min=bt470bg:t={transfer}:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le"
    convert(clip(Path("in.mp4"), f"-vf {to_hdr}", seconds=0.2))
    assert (stream(OUT)["color_transfer"], stream(OUT)["color_primaries"]) == ("bt709", "bt709")
    assert first_image(OUT)[100, 120].tolist() == pytest.approx(GROUND, rel=0.15)


def test_interlacing_is_combed_out():
    moving = "-f lavfi -i color=black:160x120:r=50[a];color=white:20x120:r=50[b];[a][b]overlay=x=n*8"
    ffmpeg(moving, "-t 0.24 -vf interlace=lowpass=0 -flags +ildct -crf 5 in.mp4")
    with open_source("in.mp4") as source:
        images = [frame.image for frame in source]
    assert len(images) == 6
    assert np.abs(np.diff(images[3].astype(int), axis=0)).mean() < 2


def test_non_square_pixels_keep_their_ratio_and_their_coordinates(convert):
    found = convert(clip(Path("in.mp4"), "-vf setsar=3/2"))
    assert box_in(found[0]) == PATCH
    assert (stream(OUT)["width"], stream(OUT)["sample_aspect_ratio"]) == (160, "3:2")


def test_recordings_put_end_to_end_keep_one_clock_and_one_size(convert):
    first = clip(Path("a.ts"), "-c:v libx264", sound=True)
    second = clip(Path("b.ts"), "-c:v libx264 -s 320x240", sound=True)
    Path("in.ts").write_bytes(first.read_bytes() + second.read_bytes())
    found = convert("in.ts")
    assert len(found) == 50
    assert box_in(found[-1]) == PATCH
    assert duration(OUT) == pytest.approx(2, abs=0.15)
    assert len(beep_times(OUT)) == 2


def test_a_stream_with_no_timestamps_gets_them_from_its_rate(convert):
    convert(clip(Path("in.264"), "-r 10"))
    assert frame_times(OUT) == pytest.approx(np.arange(10) / 10)


@pytest.mark.parametrize("name", ["vidéo 顔.mp4", "10:30.mp4", "100%d.mp4"])
def test_any_file_name_works(run, name):
    if ":" in name and sys.platform == "win32":
        pytest.skip("Windows has no such names")
    shutil.move(clip(Path("in.mp4")), name)
    assert run(name, "--output", f"out {name}").exit_code == 0
    assert len(frame_times(Path(f"out {name}").absolute())) == 25


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.avi", "in.ts"])
def test_start_and_end_select_frames_and_their_sound(convert, name):
    source = clip(Path(name), "-g 40", seconds=5, sound=True)
    with open_source(source) as everything:
        wanted = [frame.time for frame in everything if 2.2 <= frame.time < 3.8]
    found = convert(source, "--start", "0:02.2", "--end", 3.8)
    assert [record["time"] for record in found] == pytest.approx(wanted)
    assert [record["frame"] for record in found] == list(range(40))
    assert frame_times(OUT) == pytest.approx(np.arange(40) / 25, abs=0.001)
    assert duration(OUT) == pytest.approx(1.6, abs=0.05)
    assert beep_times(OUT) == pytest.approx([0.3, 1.3], abs=0.05)


def test_a_damaged_packet_is_skipped_and_counted(run):
    source = clip(Path("in.mp4"), "-g 1")
    content = bytearray(source.read_bytes())
    for packet in probe(source, "packet=pos,size")["packets"][10:12]:
        start, size = int(packet["pos"]), int(packet["size"])
        content[start : start + size] = b"\xff" * size
    source.write_bytes(content)
    result = run(source, "--tracks", TRACKS)
    assert result.exit_code == 0
    assert "2 damaged packets skipped" in result.stderr
    assert len(records(TRACKS)) == 23
    assert records(TRACKS)[-1]["time"] == 0.96


@pytest.mark.parametrize(
    ("name", "options"),
    [("in.mp4", "-movflags faststart"), *((f"in.{ending}", "") for ending in ("mkv", "avi", "flv", "wmv", "mxf"))],
)
def test_a_truncated_file_is_an_error_that_keeps_what_was_read(run, name, options):
    source = clip(Path(name), f"-g 1 {options}", seconds=4, sound=True)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 2 // 3])
    result = run(source, "--output", OUT, "--tracks", TRACKS)
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: {name} is truncated")
    assert plays(OUT)
    assert 30 < len(frame_times(OUT)) == len(records(TRACKS)) < 100


@pytest.mark.parametrize("kept", [0.8, 0.9, 1])
@pytest.mark.parametrize("seconds", [0.3, 0.8])
def test_a_short_silent_matroska_file_is_known_to_be_truncated(run, seconds, kept):
    source = clip(Path("in.mkv"), "-g 1", seconds=seconds)
    source.write_bytes(source.read_bytes()[: int(source.stat().st_size * kept)])
    assert ("truncated" in run(source, "--tracks", TRACKS).stderr) == (kept < 1)


@pytest.mark.parametrize(
    "options",
    [
        "-live 1 -c:a pcm_s16le",
        "-live 1 -c:a libmp3lame -b:a 8k -ar 8000",
        "-output_ts_offset 30",
        *(f"-seekable 0 -c:a pcm_s16le -f {format}" for format in ("avi", "asf")),
    ],
)
def test_a_whole_file_with_an_odd_length_in_its_header_is_not_called_truncated(convert, options):
    assert len(convert(clip(Path("in.mkv"), f"-c:v mjpeg {options}", sound=True))) == 25


def test_quality_and_speed_reach_the_encoder(convert):
    convert(clip(Path("in.mp4")), "--crf", 30, "--encoder-speed", "ultrafast")
    assert b"crf=30.0" in OUT.read_bytes()
    assert b"cabac=0" in OUT.read_bytes()


def test_of_two_video_streams_the_first_is_read_and_that_is_said(run):
    ffmpeg(scene(), "-f lavfi -i testsrc=320x240 -t 0.2 -map 0 -map 1 in.mp4")
    result = run("in.mp4", "--tracks", "out.jsonl")
    assert "in.mp4 has 2 video streams; only the first is read" in result.stderr
    assert records(Path("out.jsonl"))[0]["faces"][0]["box"] == pytest.approx(PATCH, abs=1)


@pytest.mark.parametrize("codec", ["png", "qtrle", "prores_ks -profile:v 4444", "libvpx-vp9 -lossless 1"])
def test_what_is_transparent_is_black(convert, codec):
    hide_the_top = "-vf format=rgba,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='255*gt(Y,63)'"
    convert(clip(Path("in.mkv" if "vpx" in codec else "in.mov"), f"{hide_the_top} -c:v {codec}", seconds=0.1))
    image = first_image(OUT).astype(int)
    assert image[:60].max() < 8 and np.abs(image[70:] - GROUND).max() < 8


def test_what_is_transparent_in_hdr_video_is_black(convert):
    hide_the_top = "-vf format=rgba,geq=r=130:g=130:b=130:a='255*gt(Y,63)',setparams=color_trc=arib-std-b67"
    convert(clip(Path("in.mov"), f"{hide_the_top} -c:v prores_ks -profile:v 4444", seconds=0.1))
    image = first_image(OUT)
    assert image[:60].max() < 8 and image[70:].min() > 50
