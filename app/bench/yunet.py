"""YuNet, the usual choice on a CPU, as a contestant: through OpenCV and through ONNX Runtime."""

import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...errors import ModelError
from ..errors import reason
from .clip import Size
from .contestant import DETECT, Contestant, Runner

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
_MIN_SCORE, _OVERLAP = 0.6, 0.3


def peers(path: Path) -> tuple[list[Contestant], list[str]]:
    """A contestant for each runtime that can run the model, and what a reader should know about them."""
    try:
        model = path.read_bytes()
    except OSError as error:
        raise ModelError(f"cannot open {path}: {reason(error)}") from None
    found: list[Contestant] = []
    notes = []
    if _suits_opencv(model):
        found.append(ThroughOpenCV(f"{path.stem} (OpenCV)", model))
    else:
        notes.append(f"OpenCV cannot run {path.name}: it needs a YuNet with a float input, channels first.")
    if not importlib.util.find_spec("onnxruntime"):
        notes.append("ONNX Runtime is often faster than OpenCV. To time it too: pip install onnxruntime")
    elif session := _yunet_session(model):
        found.append(ThroughOnnxRuntime(f"{path.stem} (ONNX Runtime)", model))
        if fixed := _fixed_size(session):
            notes.append(
                f"{path.name} holds ONNX Runtime to {fixed[0]}x{fixed[1]}, so smaller frames are padded for it and "
                "larger ones shrunk. A model that takes any size is the fairer test."
            )
    else:
        notes.append(f"ONNX Runtime cannot run {path.name}.")
    if not found:
        raise ModelError(f"{path} is not a YuNet model that can run here. {' '.join(notes)}")
    return found, notes


@dataclass(frozen=True)
class ThroughOpenCV:
    name: str
    model: bytes

    def runners(self, size: Size, threads: int) -> dict[str, Runner]:
        _quieten_opencv()
        weights, no_config = np.frombuffer(self.model, np.uint8), np.empty(0, np.uint8)
        network = cv2.FaceDetectorYN.create("onnx", weights, no_config, size, _MIN_SCORE, _OVERLAP)
        return {DETECT: lambda image, _: () if (faces := network.detect(image)[1]) is None else faces}


@dataclass(frozen=True)
class ThroughOnnxRuntime:
    name: str
    model: bytes

    def runners(self, size: Size, threads: int) -> dict[str, Runner]:
        session = _session(self.model, threads)
        entry = session.get_inputs()[0].name
        takes_bytes = _takes_bytes(session)
        width, height = _fixed_size(session) or (side + -side % _STRIDES[-1] for side in size)
        scale = min(1, width / size[0], height / size[1])
        shrunk = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

        def detect(image: np.ndarray, _: float) -> np.ndarray:
            if shrunk != size:
                image = cv2.resize(image, shrunk)
            if shrunk != (width, height):
                image = cv2.copyMakeBorder(image, 0, height - shrunk[1], 0, width - shrunk[0], cv2.BORDER_CONSTANT)
            batch = image[None] if takes_bytes else cv2.dnn.blobFromImage(image)
            return _boxes(session.run(_OUTPUTS, {entry: batch}), width) / scale

        return {DETECT: detect}


def _boxes(outputs: list[np.ndarray], width: int) -> np.ndarray:
    """Each cell of three grids has a box. Those that score well and overlap no better one, as x, y, width, height."""
    boxes, scores = [], []
    for level, stride in enumerate(_STRIDES):
        is_face, is_object, fits, _ = outputs[4 * level : 4 * level + 4]
        squared_scores = is_face.ravel() * is_object.ravel()
        cells = np.flatnonzero(squared_scores >= _MIN_SCORE**2)
        rows, columns = np.divmod(cells, width // stride)
        centres, sizes = np.column_stack([columns, rows]) + fits[0, cells, :2], np.exp(fits[0, cells, 2:])
        boxes.append(stride * np.hstack([centres - sizes / 2, sizes]))
        scores += squared_scores[cells].tolist()
    candidates = np.vstack(boxes)
    return candidates[list(cv2.dnn.NMSBoxes(candidates.tolist(), scores, 0, _OVERLAP))]


def _suits_opencv(model: bytes) -> bool:
    """`FaceDetectorYN` checks no shapes: given another layout, it reads past the outputs and reports what it finds."""
    _quieten_opencv()
    side = 64
    try:
        network = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
        network.setInput(np.zeros((1, 3, side, side), np.float32))
        shapes = [output.shape for output in network.forward(_OUTPUTS)]
    except cv2.error:
        return False
    return shapes == [(1, (side // stride) ** 2, values) for stride in _STRIDES for values in (1, 1, 4, 10)]


def _quieten_opencv() -> None:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def _yunet_session(model: bytes) -> Any:
    try:
        session = _session(model, threads=1)
    except Exception:  # ONNX Runtime's errors share no other base
        return None
    return session if {output.name for output in session.get_outputs()} >= set(_OUTPUTS) else None


def _session(model: bytes, threads: int) -> Any:
    # Unless told before it is imported, ONNX Runtime reports its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Its idle threads would otherwise spin through the next contestant's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _takes_bytes(session: Any) -> bool:
    """Such a model takes the frame as it is, channels last."""
    return session.get_inputs()[0].type == "tensor(uint8)"


def _fixed_size(session: Any) -> Size | None:
    shape = session.get_inputs()[0].shape
    height, width = shape[1:3] if _takes_bytes(session) else shape[2:]
    return (width, height) if isinstance(width, int) and isinstance(height, int) else None
