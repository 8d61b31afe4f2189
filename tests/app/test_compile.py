import os
import subprocess
import sys

import cv2

from ..portraits import scene


def test_nothing_is_left_to_compile(tmp_path):
    def facesieve(*arguments):
        line = [sys.executable, "-c", "from facesieve.app.cli import main; main()", *arguments]
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.run(
            line, cwd=tmp_path, env=os.environ | cache, capture_output=True, text=True, check=True
        ).stderr

    cv2.imwrite(str(tmp_path / "photo.png"), scene(("hopper", 240, 150, 70))[0])
    assert "Compiling" in facesieve("compile")
    assert "Compiling" not in facesieve("run", "demo", "--end", "2", "--any-angle", "--no-show", "--report", "who.html")
    assert "Compiling" not in facesieve("anonymize", "demo", "--end", "0.3", "--output", "masked.mp4")
    assert "Compiling" not in facesieve("anonymize", "photo.png", "--output", "masked.png")
