import csv
import os
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from facesieve import Detector
from facesieve.app.batch import running, worker
from facesieve.app.batch.plan import FileStamp, Item, Plan
from facesieve.app.batch.pools import Pool
from facesieve.app.batch.settings import BatchSettings, batch_settings
from facesieve.app.batch.store import open_store
from facesieve.app.settings import DetectorSettings
from facesieve.errors import ConfigError

from ..portraits import scene
from .media import BEEPS, clip, ffmpeg, first_image, records

PIXELS, _ = scene(("collins", 120, 150, 70), ("hopper", 340, 150, 80))


def photo(name, pixels=PIXELS):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(cv2.imencode(".jpg", pixels)[1])


def summary(column="status"):
    with Path("out/summary.csv").open(encoding="utf-8-sig") as file:
        return {row["file"]: row[column] for row in csv.DictReader(file)}


def outputs():
    return {path.as_posix()[4:] for path in Path("out").rglob("*.*") if ".facesieve" not in path.parts} - {
        "summary.csv"
    }


@pytest.fixture
def batch(command, monkeypatch):
    """Runs a batch on a thread. Real processes are tested in `test_batch_workers.py`."""

    @contextmanager
    def pool(_):
        with ThreadPoolExecutor(1) as threads:
            yield Pool(threads.submit, as_completed, SystemError)

    monkeypatch.setattr(running, "local_pool", pool)
    photo("in/a.jpg")
    return lambda *arguments: command("batch", "--out", "out", *arguments)


def test_the_tree_is_mirrored_with_what_run_writes(batch, command):
    photo("in/day 1/a.jpg")
    ffmpeg("-loop 1 -i in/a.jpg -frames:v 5 in/a.avi")
    Path("in/notes.txt").touch()
    assert batch("in").exit_code == 0
    assert outputs() == {"a.jpg.jsonl", "a.avi.jsonl", "day 1/a.jpg.jsonl"}
    assert summary("tracks") == {"./a.avi": "2", "./a.jpg": "2", "./day 1/a.jpg": "2", "./notes.txt": ""}
    for name in ("a.jpg", "a.avi"):
        command("run", f"in/{name}", "--no-show", "--tracks", f"{name}.jsonl")
        assert records(Path(f"out/{name}.jsonl")) == records(Path(f"{name}.jsonl"))


def test_anonymize_hides_the_faces_and_keeps_names_apart(batch):
    ffmpeg("-loop 1 -i in/a.jpg -frames:v 3 in/a.avi")
    ffmpeg("-i in/a.avi in/a.avi.mp4")
    assert batch("in", "--anonymize", "--style", "fill").exit_code == 0
    assert outputs() == {"a.jpg", "a.avi.mp4", "a.avi.2.mp4"}
    assert [len(Detector().detect(first_image(f"out/{name}"))) for name in outputs()] == [0, 0, 0]


def test_bad_files_are_reported_and_the_rest_go_on(batch):
    ffmpeg("-loop 1 -i in/a.jpg -frames:v 50 -g 1 -movflags faststart whole.mp4")
    Path("in/cut.mp4").write_bytes(Path("whole.mp4").read_bytes()[:60_000])
    Path("in/cut.jpg").write_bytes(Path("in/a.jpg").read_bytes()[:5000])
    Path("in/text.mov").write_text("hello")
    if os.name == "posix":
        Path("in/gone.png").symlink_to("nowhere")
        os.mkfifo("in/pipe.mp4")
    result = batch("in", "missing.mp4")
    assert result.exit_code == 1 and outputs() == {"a.jpg.jsonl"}
    failed = [name[2:] for name, status in summary().items() if status == "failed"]
    special = ["gone.png", "pipe.mp4"] if os.name == "posix" else []
    assert failed == sorted(["cut.jpg", "cut.mp4", "missing.mp4", "text.mov", *special])
    assert all(name in result.stderr for name in failed)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_name_stays_text(batch):
    for name in ("=1+1.jpg", '@x;=2,"\n-3.jpg', "caf\udce9.jpg"):
        photo(f"in/{name}")
    assert batch("in").exit_code == batch("in").exit_code == 0
    names = ["./=1+1.jpg", './@x;=2,"\n-3.jpg', "./a.jpg", "./caf\\udce9.jpg"]
    assert summary() == dict.fromkeys(names, "skipped")
    assert summary("output")["./=1+1.jpg"] == "./=1+1.jpg.jsonl"


def test_a_rerun_does_only_what_is_not_finished_with_these_settings(batch):
    for name in "bcd":
        photo(f"in/{name}.jpg")
    batch("in")
    whole = Path("out/b.jpg.jsonl").read_text()
    Path("out/b.jpg.jsonl").write_text(whole[:20])
    Path("out/c.jpg.jsonl").unlink()
    photo("in/d.jpg", PIXELS[:, :240])
    assert batch("in").exit_code == 0 and [*summary().values()] == ["skipped", "done", "done", "done"]
    assert Path("out/b.jpg.jsonl").read_text() == whole == Path("out/d.jpg.jsonl.1.bak").read_text()
    assert Path("out/b.jpg.jsonl.1.bak").read_text() == whole[:20]

    before = outputs()
    for text, status in [("min_face: 30", "done"), ("min_face: 30 # the same", "skipped"), ("min_face: 40", "done")]:
        Path("mine.yaml").write_text(text)
        batch("in", "--config", "mine.yaml")
        assert {*summary().values()} == {status} and outputs() == before


def test_files_of_other_origin_are_replaced_only_by_force(batch):
    photo("other/a.jpg", PIXELS[:, :240])
    photo("other/b.jpg")
    batch("in")
    Path("out/b.jpg.jsonl").write_text("mine")
    result = batch("other")
    assert result.exit_code == 1 and "was made from" in result.stderr and "was not made by a batch" in result.stderr
    assert Path("out/b.jpg.jsonl").read_text() == "mine" and len(records(Path("out/a.jpg.jsonl"))[0]["faces"]) == 2
    assert batch("other", "--force").exit_code == 0 and summary("tracks") == {"./a.jpg": "1", "./b.jpg": "2"}


def test_an_input_is_never_replaced_and_outputs_are_never_inputs(batch):
    original = Path("in/a.jpg").read_bytes()
    assert "it is an input" in batch("in/a.jpg", "--anonymize", "--force", "--out", "in").stderr
    assert Path("in/a.jpg").read_bytes() == original
    photo("out/b.jpg")
    assert [item.name for item in Plan([Path()], Path("out"), True).items] == ["in/a.jpg"]


def test_one_batch_at_a_time_writes_to_a_folder(batch):
    batch("in")
    with open_store(Path("out"), "", False):
        assert "another batch is writing to out" in batch("in").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nothing", "cannot find nothing"),
        ("empty", "no videos or images"),
        ("in --out in", "is an input"),
        ("in --out taken", "summary.csv exists"),
        ("in --out in/a.jpg/x", "cannot write"),
        ("in --min-face 1", "min_face"),
        ("in --model in/a.jpg", "not a facesieve model"),
        ("in --mute", "need --anonymize"),
        ("in --jobs 2 --scheduler 127.0.0.1:0", "--jobs is for local processes"),
    ],
)
def test_a_bad_command_is_refused_before_any_work(batch, arguments, message):
    Path("empty").mkdir()
    Path("taken").mkdir()
    shutil.copy("in/a.jpg", "taken/summary.csv")
    result = batch(*arguments.split())
    assert result.exit_code and message in result.stderr and not Path("out").exists()


def test_a_worker_with_other_weights_is_refused():
    settings = batch_settings(DetectorSettings())
    with pytest.raises(ConfigError, match="other weights"):
        worker.process_files(BatchSettings("another", settings.search, None), Path(), [])


def test_a_bad_photograph_costs_its_bundle_nothing(monkeypatch):
    monkeypatch.setattr(worker, "_HELD_BYTES", PIXELS.nbytes + 1)
    for name, pixels in {"a": PIXELS, "c": PIXELS[:, :240], "d": PIXELS}.items():
        photo(f"in/{name}.jpg", pixels)
    Path("in/b.jpg").touch()
    items = Plan([Path("in")], Path("out"), False).items
    a, b, c, d = worker.process_files(batch_settings(DetectorSettings()), Path(), items)
    assert "b.jpg is not a JPEG" in b
    assert [len(records(Path(made.staged))[0]["faces"]) for made in (a, c, d)] == [2, 1, 2]


stems = st.sampled_from(["a", "A", "\u00e9", "e\u0301", "a.avi", "a.2", "a.jpg.jsonl/a", "a.avi.mp4.x/a"])
names = st.builds(str.__add__, stems, st.sampled_from([".jpg", ".JPG", ".avi", ".mp4"]))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sets(st.tuples(st.sampled_from(["x/cam", "y/cam"]), names), min_size=1, max_size=20), st.booleans())
def test_outputs_never_collide(files, anonymize):
    with TemporaryDirectory() as folder:
        paths = [Path(folder, *parts) for parts in files]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        items = Plan([*Path(folder).glob("*/cam"), paths[0]], Path("out"), anonymize).items
        assert len(items) == len({path.stat().st_ino for path in paths})
    outputs = {item.output.lower().replace("e\u0301", "\u00e9") for item in items}
    assert len(outputs) == len(items)
    assert not outputs & {str(parent) for output in outputs for parent in Path(output).parents}


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 10**7), st.booleans())), st.integers(1, 40))
def test_every_file_is_in_one_bundle_and_videos_go_alone(files, copies):
    items = [Item("", FileStamp(size, 0), still, str(n)) for n, (size, still) in enumerate(files * copies)]
    bundles = list(running.bundles(items))
    assert sorted(item for bundle in bundles for item in bundle) == sorted(items)
    assert all(item.still or len(bundle) == 1 for bundle in bundles for item in bundle)


def test_anonymize_warns_as_the_command_does_and_a_rerun_keeps_the_notes(batch):
    photo("in/blank.jpg", PIXELS[:40, :40] * 0)
    ffmpeg("-loop 1 -i in/a.jpg", BEEPS, "-t 0.12 in/talk.mp4")
    warnings = batch("in", "--anonymize").stderr
    assert "blank.jpg: no face was found, so nothing is masked" in warnings
    assert "talk.mp4: sound kept, voices unchanged" in warnings
    notes = summary("note")
    assert [name for name, note in notes.items() if note] == ["./blank.jpg", "./talk.mp4"]
    batch("in", "--anonymize")
    assert ({*summary().values()}, summary("note")) == ({"skipped", "check"}, notes)
    assert [name for name, status in summary().items() if status == "check"] == ["./blank.jpg", "./talk.mp4"]


def test_a_record_from_before_warnings_were_stored_still_opens(batch):
    batch("in")
    with closing(sqlite3.connect("out/.facesieve/record.sqlite")) as record, record:
        record.execute("UPDATE receipts SET receipt = json_remove(receipt, '$[7]')")
    assert batch("in").exit_code == 0 and summary() == {"./a.jpg": "skipped"}


@pytest.mark.parametrize(("options", "added"), [([], ".jsonl"), (["--anonymize", "--min-score", "0.5"], ".jpg")])
def test_photographs_are_found_by_their_content(batch, options, added):
    names = ["b.jfif", "c.mpo", "d", "e.heic", "f.mp4", "g.avif", "h.HEIC"]
    for name in names[:5]:
        photo(f"in/{name}")
    Image.fromarray(PIXELS[..., ::-1]).save("in/g.avif", speed=10)
    pillow_heif.from_pillow(Image.fromarray(PIXELS[..., ::-1])).save("in/h.HEIC", enc_params={"preset": "ultrafast"})
    assert batch("in", *options).exit_code == 0
    assert {name + added for name in names} < outputs()
    assert set(summary("frames").values()) == {"1"} and set(summary("tracks").values()) == {"2"}


def test_pictures_that_are_passed_over_are_named(batch):
    for name, content in {"b.jxl": b"\xff\x0a", "c.NEF": b"raw", "d.svg": b"<svg/>", "e.txt": b"notes"}.items():
        Path("in", name).write_bytes(content)
    result = batch("in")
    assert result.exit_code == 0 and list(summary().values()) == ["done", *["ignored"] * 4]
    assert all(text in result.stderr for text in ("b.jxl is a JPEG XL", "c.NEF is a camera's RAW", "d.svg is an image"))
    assert "e.txt" not in result.stderr


def test_a_script_named_as_a_video_brings_in_no_other_file(batch):
    Path(clip("private.mp4")).rename("in/private")
    Path("in/b.mp4").write_text("ffconcat version 1.0\nfile private\n")
    assert batch("in", "--anonymize").exit_code == 1
    assert outputs() == {"a.jpg"} and "playlist" in summary("note")["./b.mp4"]


def names_this_folder():
    return any(Path.cwd().name.encode() in path.read_bytes() for path in Path("out").rglob("*") if path.is_file())


def test_the_output_folder_does_not_tell_where_anything_lay(batch):
    Path("in/broken.jpg").write_text("not a picture")
    Path("in/raw.nef").write_text("raw")
    photo("in/taken.jpg")
    photo("out/taken.jpg.jsonl")
    result = batch(Path("in").absolute(), Path("absent").absolute(), "--out", Path("out").absolute())
    assert Path.cwd().name in result.stderr and not names_this_folder()
    assert summary("note")["./broken.jpg"].startswith("./broken.jpg is not") and summary()["./absent"] == "failed"


def test_the_paths_in_an_older_record_still_match_and_are_then_gone(batch):
    batch("in")
    with closing(sqlite3.connect("out/.facesieve/record.sqlite")) as record, record:
        record.execute("UPDATE receipts SET receipt = json_set(receipt, '$[0]', ?)", [str(Path("in/a.jpg").resolve())])
    assert names_this_folder()
    for _ in range(2):
        assert batch("in").exit_code == 0 and summary() == {"./a.jpg": "skipped"} and not names_this_folder()
