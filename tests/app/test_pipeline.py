"""The one loop, and what its users import."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError
from pathlib import Path

import pytest

from facesieve.app import open_source
from facesieve.app.outputs.output import Output
from facesieve.app.pipeline import Pipeline
from facesieve.app.tracking import Tracking

from .scripted import PatchTracker


class Recorder(Output):
    def __init__(self):
        self.calls = []

    def write(self, result):
        self.calls.append(result.frame.index)

    def end(self, finished, sound):
        self.calls.append("finished" if finished else "cut short")

    def close(self):
        self.calls.append("closed")


class CuttingTracker(PatchTracker):
    def update(self, image, seconds):
        self.cut = len(self.shapes) in (2, 4)
        return super().update(image, seconds)


def test_results_keep_their_own_cut_and_shot_and_need_no_main_thread(monkeypatch):
    monkeypatch.delattr(signal, "signal")
    output = Recorder()
    with open_source("demo", end=0.19) as source, ThreadPoolExecutor(1) as pool:
        results = pool.submit(list, Pipeline(source, [Tracking(CuttingTracker())], [output]).results()).result()
    assert [result.cut for result in results] == [False, False, True, False, True, False]
    assert [result.shot for result in results] == [1, 1, 2, 2, 3, 3]
    assert output.calls == [*range(6), "finished", "closed"]
    with pytest.raises(FrozenInstanceError):
        results[0].cut = True


def test_outputs_are_closed_when_a_step_fails():
    def failing(results):
        yield next(results)
        raise MemoryError

    output = Recorder()
    with open_source("demo") as source, pytest.raises(MemoryError):
        Pipeline(source, [failing], [output]).run()
    assert output.calls == [0, "cut short", "closed"]


def modules_after(script):
    line = [sys.executable, "-c", f"{script}\nimport sys; print(*sys.modules)"]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout.split()


def test_stored_masks_and_the_outputs_need_no_numba():
    Path("masks.jsonl").write_text('{"frame": 0, "time": 0, "faces": [{"box": [9, 9, 99, 99]}]}')
    modules = modules_after(
        "import contextlib, facesieve.app.report.writer; from facesieve.app.cli import main\n"
        "with contextlib.suppress(SystemExit):\n"
        "    main('anonymize demo --end 0.01 --from-tracks masks.jsonl -o out.mp4'.split())"
    )
    assert Path("out.mp4").exists()
    assert "numba" not in modules


def test_eval_imports_nothing_of_training():
    modules = modules_after("from facesieve.app.evaluation import detection, misses, mot, tracking")
    assert not [name for name in modules if name.startswith(("facesieve.models.training", "torch"))]
