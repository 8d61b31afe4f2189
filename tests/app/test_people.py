"""`facesieve run` with `--people`, `--pose`, `--report` and `--crops`."""

import csv
import os
import re
import signal
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import facesieve
from facesieve.detector.nn.model_file import load_model, save_model

from ..portraits import scene
from .media import BEEPS, beep_times, clip, ffmpeg, first_image, frame_times, records
from .scripted import PatchTracker

# For each of 25 frames. The first person comes back after a shot of someone else.
TRACKS = [1] * 10 + [2] * 5 + [3] * 10
IN_HINDSIGHT = [1] * 10 + [2] * 5 + [1] * 10
AS_THEY_COME = [0] * 2 + [4] * 8 + [5] * 5 + [6] * 2 + [4] * 8


class EditTracker(PatchTracker):
    stops_at = None

    def __init__(self, people=False, pose=False, **_):
        super().__init__()
        self.people, self.pose = people, pose

    def update(self, image, seconds):
        index = min(len(self.shapes), 24)
        if index == self.stops_at:
            signal.raise_signal(signal.SIGTERM)
        self.cut = index in (10, 15)
        return replace(
            super().update(image, seconds),
            ids=np.array([TRACKS[index]]),
            people=np.array([AS_THEY_COME[index]]) if self.people else None,
            poses=np.array([[30.0, -10, 5]]) if self.pose else None,
        )

    def regroup(self):
        assert self.people and self.keep_history
        return SimpleNamespace(people={1: 1, 2: 2, 3: 1})


@pytest.fixture
def edit(command, monkeypatch):
    monkeypatch.setitem(vars(facesieve), "Tracker", EditTracker)
    clip("in.mp4", sound=True)
    return lambda arguments, source="in.mp4": command("run", source, "--no-show", *arguments.split())


def table(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def people_in(path):
    return [face["person"] for line in records(Path(path)) for face in line["faces"]]


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_every_output_of_a_file_has_the_numbers_of_hindsight(edit):
    assert edit("--people --tracks out.jsonl --report out.csv --crops faces -o out.mp4").exit_code == 0
    assert people_in("out.jsonl") == IN_HINDSIGHT
    assert [(row["id"], row["person"]) for row in table("out.csv")] == [("1", "1"), ("2", "2"), ("3", "1")]
    assert names_in("faces") == ["person-001-1.jpg", "person-001-2.jpg", "person-002-1.jpg"]
    assert frame_times("out.mp4") == frame_times("in.mp4")
    assert beep_times("out.mp4") == pytest.approx([0.5], abs=0.03)


def test_every_output_of_a_camera_has_the_numbers_as_they_come(edit, camera):
    edit("--people --end 1.5 --tracks out.jsonl --report out.csv --crops faces", source=0)
    shown = people_in("out.jsonl")
    assert shown[:25] == AS_THEY_COME[: len(shown)]
    last = {face["id"]: face["person"] for line in records(Path("out.jsonl")) for face in line["faces"]}
    assert {int(row["id"]): int(row["person"]) for row in table("out.csv")} == last
    assert {int(name.split("-")[1]) for name in names_in("faces")} == set(last.values()) - {0}


def test_a_report_alone_puts_no_other_numbers_in_the_tracks(edit):
    edit("--tracks out.jsonl --report out.csv")
    assert "person" not in Path("out.jsonl").read_text()
    assert [(row["person"], row["counted"]) for row in table("out.csv")] == [("1", "1"), ("2", "0"), ("1", "1")]


def test_the_page_has_one_timeline_for_a_person(edit):
    edit("--report out.html")
    counted, doubtful = Path("out.html").read_text().split('id="doubtful"')
    assert "1 person from" in counted and "0:00.8<br><small>80%" in counted and "tracks 1, 3" in counted
    assert re.findall(r'<i style="(.*?)"', counted) == ["left:0.000%;width:40.000%", "left:60.000%;width:40.000%"]
    assert 'alt="Person 2"' in doubtful


@pytest.mark.parametrize(
    ("options", "added"),
    [
        ("", {"shot": "3"}),
        ("--pose", {"shot": "3", "yaw": "30.0", "pitch": "-10.0", "roll": "5.0"}),
        ("--people --pose", {"shot": "3", "person": "1", "yaw": "30.0", "pitch": "-10.0", "roll": "5.0"}),
    ],
)
def test_new_columns_follow_the_old(edit, options, added):
    edit(f"--tracks out.csv {options}")
    assert list(table("out.csv")[-1].items())[18:] == list(added.items())


def test_new_keys_follow_the_old(edit):
    edit("--people --pose --tracks out.jsonl")
    lines = records(Path("out.jsonl"))
    assert [line["shot"] for line in lines] == TRACKS
    assert list(lines[0]["faces"][0]) == ["id", "box", "score", "landmarks", "person", "pose"]
    assert list(lines[0]) == ["frame", "time", "faces", "shot"]


def test_a_signal_in_the_first_pass_keeps_what_was_tracked(edit, monkeypatch):
    monkeypatch.setattr(EditTracker, "stops_at", 11)
    result = edit("--people --tracks out.jsonl --report out.html -o out.mp4")
    assert result.exit_code == 128 + signal.SIGTERM
    assert people_in("out.jsonl") == IN_HINDSIGHT[:12]
    assert len(frame_times("out.mp4")) == 12
    assert "stopped early" in Path("out.html").read_text()


def test_a_truncated_file_is_written_up_to_its_break(edit):
    clip("cut.mp4", "-movflags faststart -g 1")
    os.truncate("cut.mp4", Path("cut.mp4").stat().st_size - 500)
    result = edit("--people --tracks out.jsonl", source="cut.mp4")
    assert (result.exit_code, "truncated" in result.stderr) == (1, True)
    assert 0 < len(people := people_in("out.jsonl")) < 25 and people == IN_HINDSIGHT[: len(people)]


def test_crops_replace_an_earlier_run_s_only_by_force_and_nothing_else(edit):
    Path("faces").mkdir()
    for name in ("person-009-1.jpg", "notes.txt"):
        Path("faces", name).write_text("precious")
    assert "--force" in edit("--crops faces").stderr
    assert names_in("faces") == ["notes.txt", "person-009-1.jpg"]
    edit("--crops faces --force")
    assert names_in("faces") == ["notes.txt", "person-001-1.jpg", "person-001-2.jpg", "person-002-1.jpg"]
    assert "never replaced" in edit("--crops faces --force", source="faces/person-002-1.jpg").stderr


@pytest.fixture(scope="module")
def plain_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "plain.npz"
    save_model({name: weights for name, weights in load_model().items() if name not in ("embedding", "pose")}, path)
    return path


@pytest.mark.parametrize(
    "arguments", ["run --people", "run --pose", "run --crops faces", "frame --follow-face me.jpg -o out.mp4"]
)
def test_a_model_without_the_networks_is_one_line_and_leaves_nothing(command, plain_model, arguments):
    result = command(*arguments.split(), "demo", "--no-show", "--model", plain_model)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, "this model has no" in line, names_in(".")) == (1, True, [])


def test_with_such_a_model_the_report_lists_tracks(edit, plain_model):
    edit(f"--report out.html --model {plain_model}")
    assert re.findall(r'alt="(.*?)"', Path("out.html").read_text()) == ["Track 1", "Track 2", "Track 3"]
    clip("in.mp4", seconds=2)
    assert "left out of the table: 2" in edit(f"--report out.csv --model {plain_model}").stderr
    (row,) = table("out.csv")
    assert (row["id"], list(row)[-1]) == ("3", "thumbnail")


def three_shots(options=""):
    """Both women; Collins alone, before a bright wall; and both again, in each other's places."""
    shots = [
        scene(("hopper", 100, 130, 60), ("collins", 380, 130, 60)),
        scene(("collins", 240, 150, 70), wall=np.full((320, 480, 3), 240, np.uint8)),
        scene(("collins", 90, 190, 60), ("hopper", 390, 190, 60)),
    ]
    for number, (image, _) in enumerate(shots):
        cv2.imwrite(f"{number}.png", image)
    ffmpeg("-framerate 2 -i %d.png", BEEPS, "-t 1.5 -r 10 -pix_fmt yuv420p -preset ultrafast", options, "in.mp4")
    return "in.mp4"


def embedding_of(image):
    (embedding,) = facesieve.Detector(embed=True, min_score=0.8).detect(image).embeddings
    return embedding


def who_is(image):
    """Which of the two women the picture's one face is more like."""
    embedding = embedding_of(image)
    return max(("hopper", "collins"), key=lambda name: embedding @ embedding_of(scene((name, 240, 150, 80))[0]))


@pytest.mark.parametrize("options", ["", "-vf scale=240:320,setsar=2"])
def test_real_people_keep_their_numbers_through_cuts_and_get_aligned_crops(command, options):
    command("run", three_shots(options), "--no-show", "--people", "--tracks", "out.jsonl", "--crops", "faces")
    lines = records(Path("out.jsonl"))[2::5]
    left_to_right = [[face["person"] for face in sorted(line["faces"], key=lambda face: face["box"])] for line in lines]
    hopper, collins = left_to_right[0]
    assert left_to_right == [[hopper, collins], [collins], [collins, hopper]]
    for name, person in {"hopper": hopper, "collins": collins}.items():
        crop = np.pad(cv2.imread(f"faces/person-{person:03}-1.jpg"), ((50, 50), (50, 50), (0, 0)), "edge")
        eyes = facesieve.Detector().detect(crop).landmarks[0, :2] - 50
        assert eyes.ravel() == pytest.approx([38, 52, 74, 52], abs=5)
        assert who_is(crop) == name


def test_anonymize_takes_a_track_file_with_people_and_poses(command):
    command("run", three_shots(), "--no-show", "--people", "--pose", "--tracks", "out.jsonl")
    result = command("anonymize", "in.mp4", "--from-tracks", "out.jsonl", "--style", "fill", "-o", "masked.mp4")
    assert result.exit_code == 0
    assert first_image("masked.mp4")[130, [100, 380]].max() < 10


@pytest.mark.parametrize("twice", [True, False], ids=["in hindsight", "as it comes"])
def test_frame_follows_a_photograph_through_cuts_and_else_whoever_is_there(command, monkeypatch, twice):
    monkeypatch.setattr("facesieve.app.replay.can_be_read_twice", lambda _: twice)
    cv2.imwrite("host.jpg", scene(("hopper", 200, 160, 100, 8))[0])
    command("frame", three_shots(), "--no-show", "--follow-face", "host.jpg", "--output-size", "90x160", "-o", "o.mp4")
    ffmpeg("-i o.mp4 framed%d.png")
    assert [who_is(f"framed{number}.png") for number in (3, 8, 13)] == ["hopper", "collins", "hopper"]


def test_frame_says_when_the_photograph_matches_nobody_or_has_no_face(command):
    cv2.imwrite("host.jpg", scene(("hopper", 200, 160, 100))[0])
    cv2.imwrite("in.png", scene(("collins", 200, 160, 100))[0])
    cv2.imwrite("wall.jpg", scene()[0])
    arguments = "frame", "in.png", "--no-show", "--force", "-o", "out.png", "--follow-face"
    assert "nobody matches host.jpg" in command(*arguments, "host.jpg").stderr
    assert "no face was found in wall.jpg" in command(*arguments, "wall.jpg").stderr
