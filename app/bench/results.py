"""What a benchmark finds. These names are the keys of `--json`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    processor: str
    cores: int | None
    vector_path: str
    system: str
    versions: dict[str, str]


@dataclass(frozen=True)
class Stage:
    name: str
    ms: float
    survivors: float


@dataclass(frozen=True)
class Row:
    """One contestant in one mode. Times and faces are for each frame."""

    name: str
    mode: str
    size: tuple[int, int]
    threads: int
    fps: float
    median_ms: float
    p95_ms: float
    p99_ms: float
    cpu_ms: float
    faces: float
    peak_mb: float
    stages: list[Stage]


@dataclass(frozen=True)
class Benchmark:
    machine: Machine
    source: str
    frames: int
    decode_ms: float
    compiled: bool
    kernel_seconds: float
    rows: list[Row]
    notes: list[str]
