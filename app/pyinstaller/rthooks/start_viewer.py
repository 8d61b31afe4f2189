"""The window's process is started as `python -P -m`, and in a bundle `python` is the program itself."""

import runpy
import sys

if sys.argv[1:4] == ["-P", "-m", "facesieve.app.outputs.viewer"]:
    del sys.argv[1:4]
    runpy.run_module("facesieve.app.outputs.viewer", run_name="__main__")
