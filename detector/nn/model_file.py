"""A model file is a NumPy archive with a JSON header and no pickle. `docs/model-format.md` describes it."""

import functools
import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.lib.format import read_array

from ...errors import ModelError

FORMAT_VERSION = 3
SHIPPED = Path(__file__).parents[2] / "models" / "facesieve.npz"
MAX_BYTES = 256 << 20
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, AttributeError, TypeError, ValueError


@dataclass(frozen=True)
class Layer:
    """An unpadded convolution: scale * (kernel · input) + bias. A dense layer is one that covers its input."""

    kernel: np.ndarray  # int8: outputs, rows, columns, inputs
    scale: np.ndarray
    bias: np.ndarray
    stride: int = 1


@dataclass(frozen=True, eq=False)
class Weights:
    """One trained stage. `kind` names the class that runs it, and `settings` and `arrays` are that class's own."""

    kind: str
    layers: tuple[Layer, ...] = ()
    settings: Mapping[str, float] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    # Rows of (background boxes that pass, per 640x480 of held-out pictures; the logit that passes so many).
    calibration: np.ndarray = field(default_factory=lambda: np.zeros((1, 2), np.float32))

    def threshold(self, passes: float | np.ndarray) -> np.ndarray:
        counts, logits = self.calibration.T
        return np.asarray(np.interp(np.log1p(passes), np.log1p(counts), logits))


Model = Mapping[str, Weights]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Replace `path` in one step, so that an interruption leaves the old file whole."""
    stages, arrays = {}, {}
    for name, weights in model.items():
        strides = [layer.stride for layer in weights.layers]
        stages[name] = {"kind": weights.kind, "strides": strides, "settings": dict(weights.settings)}
        arrays[f"{name}/calibration"] = weights.calibration
        arrays |= {f"{name}/arrays/{key}": array for key, array in weights.arrays.items()}
        for index, layer in enumerate(weights.layers):
            arrays |= {f"{name}/{index}/{part}": getattr(layer, part) for part in ("kernel", "scale", "bias")}
    header = json.dumps({"version": FORMAT_VERSION, "stages": stages})
    partial = Path(f"{os.fspath(path)}.partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, header=np.frombuffer(header.encode(), np.uint8), **arrays)
    partial.replace(path)


def shared_model(path: str | os.PathLike[str] = SHIPPED) -> Model:
    """`load_model`, once for each version of a file. Nothing may change the result."""
    try:
        status = Path(path).stat()
    except OSError:
        return load_model(path)  # which names the fault
    return _loaded(os.fspath(path), (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(maxsize=4)
def _loaded(path: str, _version: tuple[int, ...]) -> Model:
    return load_model(path)


def load_model(path: str | os.PathLike[str] = SHIPPED) -> Model:
    try:
        archive = _read_archive(path)
        header = json.loads(archive["header"].tobytes())
        if header["version"] > FORMAT_VERSION:
            raise ModelError(
                f"{path} is in model format {header['version']}, newer than this release's "
                f"{FORMAT_VERSION}; upgrade facesieve"
            )
        stages = _migrated(header["stages"], header["version"])
        return {name: _read_weights(archive, name, stage) for name, stage in stages.items()}
    except OSError as error:
        raise ModelError(f"cannot open the model {path}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise ModelError(f"{path} is damaged, or is not a facesieve model ({error})") from error


def _read_archive(path: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    """Each member is read to its end, where its checksum is tested. `np.load` may stop short of that."""
    with zipfile.ZipFile(path) as members:
        if sum(member.file_size for member in members.infolist()) > MAX_BYTES:
            raise ModelError(f"{path} holds more than {MAX_BYTES >> 20} MB, the limit for a model")
        return {name.removesuffix(".npy"): read_array(io.BytesIO(members.read(name))) for name in members.namelist()}


def _migrated(stages: dict, version: int) -> dict:
    for stage in stages.values():
        if version < 2 and stage["kind"] == "prenetwork":
            stage["settings"] = {"floor": 2, "floor_share": 0}
    return stages


def _read_weights(archive: Mapping[str, np.ndarray], name: str, stage: dict) -> Weights:
    layers = tuple(
        Layer(archive[f"{name}/{n}/kernel"], archive[f"{name}/{n}/scale"], archive[f"{name}/{n}/bias"], int(stride))
        for n, stride in enumerate(stage["strides"])
    )
    prefix = f"{name}/arrays/"
    arrays = {key.removeprefix(prefix): archive[key] for key in archive if key.startswith(prefix)}
    calibration = archive[f"{name}/calibration"].reshape(-1, 2)
    for layer in layers:
        if layer.kernel.ndim != 4 or not layer.scale.shape == layer.bias.shape == layer.kernel.shape[:1]:
            raise ValueError(f"a layer of {name} has arrays of different sizes")
        if layer.kernel.dtype != np.int8:
            raise ValueError(f"a layer of {name} is not of 8-bit integers")
    numbers: list = [calibration, list(stage["settings"].values()), *arrays.values()]
    numbers += [[layer.scale, layer.bias] for layer in layers]
    if not all(np.isfinite(each).all() for each in numbers):
        raise ValueError(f"{name} holds a number that is not finite")
    if not len(calibration) or (np.diff(calibration[:, 0], prepend=0) < 0).any():
        raise ValueError(f"the calibration of {name} is empty or out of order")
    return Weights(stage["kind"], layers, stage["settings"], arrays, calibration)
