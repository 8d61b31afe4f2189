import json
import logging

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from facesieve.app.cli import main
from facesieve.errors import DataError
from facesieve.models.studies import vmse, windows


@pytest.fixture
def study(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.getLogger("facesieve"), "handlers", [])

    def run(name, *options, data=folder, out=tmp_path):
        line = ["study", name, data, "--out", out, "--quick", "--windows", 24, *options]
        return CliRunner().invoke(main, list(map(str, line)), catch_exceptions=False)

    return run


def test_vmse_writes_the_papers_figures_and_a_table(study, folder, tmp_path):
    result = study("vmse", "--also-test", folder)
    assert result.exit_code == 0 and result.stdout == (tmp_path / "vmse.md").read_text("utf-8")
    assert "Second set's false alarms" in result.stdout and "nan" not in result.stdout
    assert all(cv2.imread(str(tmp_path / f"vmse-figure-{number}.png")).std() > 0 for number in (2, 3, 4, 6, 7))
    with np.load(tmp_path / "vmse.npz") as runs:
        assert runs["error"].shape == (8, 5) and runs["error"][0].max() < 0.15
        assert runs["error"][-1].min() > runs["error"][0].max()  # at eta = 100 the variance crowds out the error
        assert runs["other_detection"].min() > 0.8


def test_vmse_is_the_same_on_any_number_of_threads(folder):
    sets = windows.cut_sets([folder], 20, np.random.default_rng(0))
    one, two = (vmse.measure(sets, None, range(2), 5, threads) for threads in (1, 2))
    np.testing.assert_equal(one, two)
    assert "Second set" not in vmse.tabulate(one)


def test_polyvote_replaces_its_own_files_only_when_forced(study, tmp_path):
    for name in ("polyvote.md", "notes.txt"):
        (tmp_path / name).write_text("mine")
    refused = study("polyvote")
    assert refused.exit_code == 1 and "--force" in refused.stderr
    assert (tmp_path / "polyvote.md").read_text() == "mine"

    assert study("polyvote", "--force").exit_code == 0
    written = {"notes.txt", "polyvote.md", "polyvote.npz", "polyvote-raw.png", "polyvote-sparse.png"}
    assert {path.name for path in tmp_path.iterdir()} == written
    assert "Algorithm 1" in (tmp_path / "polyvote.md").read_text("utf-8")
    with np.load(tmp_path / "polyvote.npz") as runs:
        assert runs["vote"].shape == (2, 2, 51) and (runs["vote"][0, :, -1] > runs["voter"][0]).all()


def test_bad_input_gets_one_line_and_leaves_nothing(study, folder, tmp_path):
    for result, complaint in (
        (study("vmse", "--windows", 1000), "needs 3000 upright faces at least 20 px wide; the data has 80"),
        (study("polyvote", data=tmp_path / "missing"), "missing"),
        (study("vmse", "--also-test", tmp_path), "no COCO labels"),
        (study("vmse", out=folder / "0.png" / "out"), "cannot write"),
    ):
        assert result.exit_code == 1 and complaint in result.stderr and result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_sets_are_balanced_and_share_no_picture(folder, monkeypatch):
    read, fill, pictures = windows.LabelledImage.read, windows._fill, []
    monkeypatch.setattr(windows, "_fill", lambda *arguments: pictures.append(set()) or fill(*arguments))
    monkeypatch.setattr(windows.LabelledImage, "read", lambda image: pictures[-1].add(image.path) or read(image))
    sets = windows.cut_sets([folder, folder], 23, np.random.default_rng(0))
    assert all(cut.pixels.shape == (46, 300) and cut.is_face.sum() == 23 for cut in sets)
    assert len(set.union(*pictures)) == sum(map(len, pictures)) >= 36


def test_profiles_tilted_heads_and_tiny_faces_are_not_counted(tmp_path):
    def face(width, *eyes_and_nose):
        points = [value for point in (*eyes_and_nose, (10, 30), (30, 30)) for value in (*point, 2)]
        return {"image_id": 0, "bbox": [0, 0, width, 40], "keypoints": points}

    frontal = (10, 10), (30, 10), (20, 20)
    faces = [face(40, *frontal), face(15, *frontal), face(40, *frontal[:2], (35, 20)), face(40, (10, 0), *frontal[1:])]
    labels = {"images": [{"id": 0, "file_name": "0.png"}], "annotations": faces}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    with pytest.raises(DataError, match=r"the data has 1$"):
        windows.cut_sets([tmp_path], 20, np.random.default_rng(0))
