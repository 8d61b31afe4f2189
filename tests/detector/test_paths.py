"""Every vector path that this processor can run, each in a process of its own."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from ..portraits import scene
from . import fingerprint, test_network

FEATURES = {
    "portable": [],
    "avx2": ["+avx2"],
    "avx-vnni": ["+avx2", "+avxvnni"],
    "avx512-vnni": ["+avx512bw", "+avx512vl", "+avx512vnni"],
    "neon": ["+neon"],
    "neon-dot": ["+neon", "+dotprod"],
}


def restricted_to(path):
    return os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ",".join(FEATURES[path])}


@pytest.mark.parametrize("path", FEATURES)
def test_each_path_gives_the_same_results(path, tmp_path):
    host = get_host_cpu_features().split(",")
    if not set(FEATURES[path]) <= set(host) or (path == "portable" and "+sse2" not in host):
        pytest.skip(f"this processor cannot run {path}")
    image = scene(("hopper", 120, 110, 70), ("collins", 330, 170, 33, 15))[0]
    np.save(tmp_path / "scene.npy", image)
    line = [sys.executable, "-P", fingerprint.__file__, tmp_path / "scene.npy"]
    printed = subprocess.run(line, env=restricted_to(path), capture_output=True, text=True, check=True).stdout
    assert printed.strip() == f"{path} {fingerprint.fingerprint(image)}"


def test_narrow_sums_match_numpy_for_weights_of_any_size():
    if "+avx2" not in get_host_cpu_features().split(","):
        pytest.skip("this processor cannot run avx2")
    line = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test_network.__file__]
    done = subprocess.run(line, env=restricted_to("avx2"), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
