"""Batches on real processes and on a real Dask cluster, with things killed part-way."""

import ctypes
import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from facesieve.app.batch import pools

from .media import clip, eventually, ffmpeg, records
from .test_batch import outputs, summary

FACESIEVE = "-c", "from facesieve.app.cli import main; main()"
LOOPBACK_ONLY = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
not_under_wine = pytest.mark.skipif(
    sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version"),
    reason="Dask hangs in setting its clock by Wine's",
)


@pytest.fixture
def python():
    processes = []

    def start(*arguments):
        with Path(f"{len(processes)}.log").open("w") as log:
            processes.append(psutil.Popen([sys.executable, *arguments], stdout=log, stderr=subprocess.STDOUT))
        return processes[-1]

    yield start
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for each in (*process.children(), process):
                each.kill()
        process.wait()


@pytest.fixture
def scheduler(python):
    """Its process and its address."""
    about = Path("cluster.json")
    process = python("-m", "dask", "scheduler", *LOOPBACK_ONLY, "--port", "0", "--scheduler-file", about)
    eventually(lambda: about.exists() and about.read_text().endswith("}"))
    return process, json.loads(about.read_text())["address"]


def videos(**seconds):
    Path("in").mkdir(exist_ok=True)
    clip(Path("second.mp4"))
    for name, length in seconds.items():
        ffmpeg(f"-y -stream_loop {length - 1} -i second.mp4 -c copy in/{name}.mp4")


def unfinished():
    """The track files that workers have begun."""
    return set(Path("out").glob(".facesieve/partial/*/*.jsonl"))


def busiest(processes):
    for process in processes:
        process.cpu_percent()
    time.sleep(0.5)
    return max(processes, key=lambda process: process.cpu_percent())


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_file_that_kills_its_worker_fails_alone(python):
    videos(poison=4000, a=1, b=1)
    batch = python(*FACESIEVE, "batch", "in", "--out", "out", "--jobs", "2")
    eventually(lambda: len(outputs()) == 2 and unfinished(), 120)
    first_try = unfinished()
    busiest(batch.children(recursive=True)).kill()
    eventually(lambda: unfinished() - first_try, 120)
    busiest(batch.children(recursive=True)).kill()
    assert batch.wait() == 1
    assert summary() == {"./a.mp4": "done", "./b.mp4": "done", "./poison.mp4": "failed"}
    assert outputs() == {"a.mp4.jsonl", "b.mp4.jsonl"}


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_a_batch_that_is_killed_leaves_no_partial_output_and_resumes(python, command, how):
    videos(long=4000)
    batch = python(*FACESIEVE, "batch", "in", "--out", "out", "--jobs", "1")
    eventually(unfinished, 120)
    worker = busiest(batch.children(recursive=True))
    getattr(batch, how)()
    assert batch.wait() and not outputs()
    eventually(lambda: has_ended(worker))
    videos(long=2)
    assert command("batch", "in", "--out", "out").exit_code == 0
    assert len(records(Path("out/long.mp4.jsonl"))) == 50 and not Path("out/.facesieve/partial").exists()


@not_under_wine
def test_a_cluster_finishes_though_a_worker_is_killed(python, scheduler):
    videos(a=100, b=100, c=1, d=1)
    Path("in/bad.mp4").write_text("hello")
    _, address = scheduler
    workers = [python("-m", "dask", "worker", address, *LOOPBACK_ONLY, "--no-nanny", "--nthreads", "1") for _ in "ab"]
    batch = python(*FACESIEVE, "batch", "in", "--out", "out", "--scheduler", address)
    eventually(unfinished, 120)
    busiest(workers).kill()
    assert batch.wait(120) == 1
    assert summary("frames") == {
        "./a.mp4": "2500",
        "./b.mp4": "2500",
        "./bad.mp4": "",
        "./c.mp4": "25",
        "./d.mp4": "25",
    }
    assert [len(records(Path(f"out/{name}.mp4.jsonl"))) for name in "abcd"] == [2500, 2500, 25, 25]
    assert len(outputs()) == 4


@not_under_wine
def test_a_lost_scheduler_gets_one_line(python, scheduler):
    videos(a=1)
    process, address = scheduler
    batch = python(*FACESIEVE, "batch", "in", "--out", "out", "--scheduler", address)
    eventually(lambda: "Waiting for a worker" in Path("1.log").read_text())
    process.kill()
    assert batch.wait(60) == 1
    assert Path("1.log").read_text().splitlines()[1:] == [
        f"Error: lost the scheduler at {address}; run the same command again to go on"
    ]


@not_under_wine
def test_an_absent_scheduler_gets_one_line(command, monkeypatch):
    videos(a=1)
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = command("batch", "in", "--out", "out", "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert result.exit_code == 1 and result.stderr.startswith("Error: cannot reach a Dask scheduler")
    assert summary() == {"./a.mp4": "unfinished"}
