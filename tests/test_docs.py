"""The examples in the README and in docs/ are run, on small stand-ins for the files that they name."""

import logging
import re
import shlex
import shutil
from pathlib import Path

import click
import cv2
import pytest
import yaml
from click.testing import CliRunner

from facesieve import Tracker
from facesieve.app.cli import main

from .portraits import scene, write_coco

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a camera, a review, another machine, another project's model or many minutes, so they are only parsed.
ONLY_PARSED = re.compile(r"://|--keep|--virtual-camera|mine\.npz|\.onnx|^(bench|train|study|cameras)|^(run|frame)$")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def facesieve(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{arguments}: {result.output}"


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    for name in ("archive", "export/valid", "gt"):
        (folder / name).mkdir(parents=True)
    clip = "--no-show", "--end", "0.3", "--output", folder / "talk.mp4", "--tracks", folder / "gt/gt.txt"
    facesieve("run", "demo", *map(str, clip))
    for copy in ("talk.mov", "archive/talk.mp4"):
        shutil.copy(folder / "talk.mp4", folder / copy)
    cv2.imwrite(str(folder / "photo.jpg"), scene(("hopper", 240, 150, 70))[0])
    shutil.copytree(ROOT / "configs", folder / "configs")
    write_coco(folder / "export/valid", 4)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_work(page, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "shell"))
    monkeypatch.setattr(logging.getLogger("facesieve"), "handlers", [])
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)

    for line in re.findall(r"\bfacesieve ([^|\n]+)", "".join(blocks(page, "sh"))):
        name, *arguments = words = shlex.split(line, comments=True)
        if ONLY_PARSED.search(" ".join(words)):
            command = main.commands[name]
            if isinstance(command, click.Group):
                command = command.commands[arguments.pop(0)]
            command.make_context(name, arguments)
        else:
            facesieve(*words, *["--force"] * (name == "anonymize"))  # its examples reuse their file names
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "python"))
    for program in blocks(page, "python"):
        exec(program, {})
    for config in blocks(page, "yaml"):
        Tracker(config=yaml.safe_load(config))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_module_of_ones_own_drops_the_faces_that_it_says(stand_ins, monkeypatch):
    monkeypatch.chdir(stand_ins)
    (program,) = (block for block in blocks(ROOT / "docs/python.md", "python") if "modules=" in block)
    exec(program, names := {})
    image, _ = scene(("hopper", 100, 50, 50), ("collins", 300, 400, 50), size=(480, 800))
    assert len(Tracker().update(image, 0)) == 2
    (face,) = names["detector"].detect(image)
    assert face.box[1] > 300


def test_the_files_that_the_map_names_exist():
    named = re.findall(r"`([\w./]+(?:/|\.py))`", (ROOT / "CONTRIBUTING.md").read_text("utf-8"))
    folders = [ROOT / folder for folder in ("", "app", "detector", "detector/cascade", "models")]
    assert named and not [name for name in named if not any((folder / name).exists() for folder in folders)]
