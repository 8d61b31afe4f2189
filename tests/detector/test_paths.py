"""Every vector path that this processor can run, each in a process of its own."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from ..portraits import scene
from . import fingerprint

FEATURES = {
    "portable": [],
    "avx2": ["+avx2"],
    "avx-vnni": ["+avx2", "+avxvnni"],
    "avx512-vnni": ["+avx512bw", "+avx512vl", "+avx512vnni"],
    "neon": ["+neon"],
    "neon-dot": ["+neon", "+dotprod"],
}


@pytest.mark.parametrize("path", FEATURES)
def test_each_path_gives_the_same_results(path, tmp_path):
    host = get_host_cpu_features().split(",")
    if not set(FEATURES[path]) <= set(host) or (path == "portable" and "+sse2" not in host):
        pytest.skip(f"this processor cannot run {path}")
    image = scene(("hopper", 120, 110, 70), ("collins", 330, 170, 33, 15))[0]
    np.save(tmp_path / "scene.npy", image)
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ",".join(FEATURES[path])}
    line = [sys.executable, "-P", fingerprint.__file__, tmp_path / "scene.npy"]
    printed = subprocess.run(line, env=os.environ | target, capture_output=True, text=True, check=True).stdout
    assert printed.strip() == f"{path} {fingerprint.fingerprint(image)}"
