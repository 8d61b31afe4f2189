"""Hides the faces in a video, an image or a live source. `docs/anonymize.md` gives the rules."""

from .files import Anonymized, anonymize_file
from .masking import sensitive_tracker

__all__ = ["Anonymized", "anonymize_file", "sensitive_tracker"]
