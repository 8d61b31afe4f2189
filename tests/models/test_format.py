import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve import ModelError
from facesieve.detector.nn.model_file import shared_model
from facesieve.models import Layer, Weights, load_model, save_model

# Written by the releases of those formats. They must never be written again.
FORMAT_1, FORMAT_2, FORMAT_3 = (Path(__file__).with_name(f"format-{version}.npz") for version in (1, 2, 3))
FORMAT_1_PRENETWORK = FORMAT_1.with_stem("format-1-prenetwork")
LAYER = Layer(np.arange(-16, 16, dtype=np.int8).reshape(2, 2, 2, 4), np.float32([0.5, 2]), np.float32([-1, 3]), 2)
SAMPLE = Weights("kind", (LAYER,), {"side": 20}, {"table": np.float32([1, 2])}, np.float32([[0, 5], [3, 1], [15, -1]]))


def assert_is_sample(model):
    (weights,) = model.values()
    (layer,) = weights.layers
    assert (list(model), weights.kind, weights.settings, layer.stride) == (["stage"], "kind", {"side": 20}, 2)
    for part in ("kernel", "scale", "bias"):
        assert np.array_equal(getattr(layer, part), getattr(LAYER, part))
    assert weights.arrays["table"].tolist() == [1, 2]
    assert [weights.threshold(passes) for passes in (0, 1, 3, 100)] == pytest.approx([5, 3, 1, -1])


def test_a_saved_model_loads_whole(tmp_path):
    save_model({"stage": SAMPLE}, tmp_path / "any name")
    assert_is_sample(load_model(tmp_path / "any name"))
    assert [path.name for path in tmp_path.iterdir()] == ["any name"]


@pytest.mark.parametrize("path", [FORMAT_1, FORMAT_2, FORMAT_3])
def test_every_format_still_loads(path):
    assert_is_sample(load_model(path))


def test_a_prenetwork_of_format_1_keeps_its_fixed_floor_when_saved_again(tmp_path):
    save_model(load_model(FORMAT_1_PRENETWORK), tmp_path / "model.npz")
    assert load_model(tmp_path / "model.npz")["prenetwork"].settings == {"floor": 2, "floor_share": 0}


@settings(deadline=None, derandomize=True, max_examples=200)
@given(at=st.integers(0, FORMAT_1.stat().st_size - 1), flip=st.integers(1, 255), truncate=st.booleans())
def test_damage_is_either_harmless_or_named(tmp_path_factory, at, flip, truncate):
    content, path = bytearray(FORMAT_1.read_bytes()), tmp_path_factory.getbasetemp() / "damaged.npz"
    content[at] ^= flip
    path.write_bytes(content[:at] if truncate else content)
    try:
        assert_is_sample(load_model(path))
    except ModelError as error:
        assert "damaged.npz" in str(error)


@pytest.mark.parametrize(
    ("header", "cause"),
    [(np.frombuffer(json.dumps({"version": 4}).encode(), np.uint8), "newer"), (np.array([print]), "damaged")],
    ids=["newer format", "pickle"],
)
def test_other_archives_are_refused(tmp_path, header, cause):
    np.savez(tmp_path / "model.npz", header=header)
    with pytest.raises(ModelError, match=cause):
        load_model(tmp_path / "model.npz")


@pytest.mark.parametrize(
    "damage",
    [
        {"calibration": np.float32([[0, 5], [3, np.nan]])},
        {"calibration": np.float32([[3, 5], [0, 1]])},
        {"calibration": np.float32([[-2, 5]])},
        {"calibration": np.empty((0, 2), np.float32)},
        {"settings": {"side": float("nan")}},
        {"settings": {"side": "twenty"}},
        {"arrays": {"table": np.float32([np.inf])}},
        {"layers": (replace(LAYER, bias=np.float32([0, np.nan])),)},
        {"layers": (replace(LAYER, kernel=LAYER.kernel * 100.0),)},
    ],
)
def test_numbers_that_no_training_gives_are_damage(tmp_path, damage):
    save_model({"stage": replace(SAMPLE, **damage)}, tmp_path / "model.npz")
    with pytest.raises(ModelError, match="damaged"):
        load_model(tmp_path / "model.npz")


def test_a_model_is_shared_until_its_file_changes(tmp_path):
    save_model({"stage": SAMPLE}, path := tmp_path / "model.npz")
    assert shared_model(path) is shared_model(path)
    save_model({"renamed": SAMPLE}, path)
    assert list(shared_model(path)) == ["renamed"]


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"absent\.npz: No such file"):
        load_model(tmp_path / "absent.npz")
