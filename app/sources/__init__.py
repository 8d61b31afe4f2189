"""Cameras, streams, videos, images and the demo, behind the one interface in `source.py`."""
