"""Video, image and track files and the window, behind the one interface in `output.py`."""
