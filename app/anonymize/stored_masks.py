"""Takes the masks from an earlier search, and makes sure that they are of this footage."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

from ..errors import TrackFileError
from ..result import Result
from ..signature import look_alike, signature_of
from ..sources.frame import Frame
from ..sources.source import Source
from .face_probe import FaceProbe
from .mask_table import FrameMasks, MaskTable
from .masks import SURE, Mask, shows_in

log = logging.getLogger(__name__)

_PROBE_EVERY, _PROBED_AT_ONCE = 0.4, 8  # seconds, and masks
_MOST_OFFSET = 0.1  # seconds


class StoredMasks:
    """A step. Frames are matched by time, so that any part of the source can be rendered.

    Args:
        probe: looks under a sample of the masks, wherever the frame is not the very one that was searched.
    """

    def __init__(self, table: MaskTable, source: Source, probe: FaceProbe | None = None) -> None:
        self._table, self._source, self._probe = table, source, probe
        self._probed = self._faceless = 0
        self._probed_at = -math.inf

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        source, index, offset = self._source, None, 0.0
        for result in results:
            frame = result.frame
            offset = self._offset(frame) if index is None else offset
            if (index := self._table.index_at(frame.time + offset)) is None:
                raise self._misfit(f"it has no line for the frame at {frame.time:.3f} s")
            stored = self._table.frames[index]
            masks, lifted = stored.masks(frame), stored.masks(frame, lifted=True)
            self._check(stored, frame, masks)
            yield replace(result, masks=masks, lifted=lifted)
        if source.finished and index is not None and self._table.goes_on(index, source.span.end + offset):
            raise self._misfit("it has more frames")
        if self._faceless > self._probed / 2:
            raise self._misfit("most of its masks cover no face, as if made from another video or size")

    def _offset(self, first: Frame) -> float:
        """A copy at another size may start a moment later, since its container makes room for the sound to begin."""
        stored = self._table.frames[0]
        is_copy = stored.size not in (None, first.image.shape[1::-1]) and not self._source.span.start
        return stored.time - first.time if is_copy and abs(stored.time - first.time) < _MOST_OFFSET else 0.0

    def _check(self, stored: FrameMasks, frame: Frame, masks: tuple[Mask, ...]) -> None:
        signature, size = signature_of(frame.image), frame.image.shape[1::-1]
        if stored.signature and signature != stored.signature and not look_alike(signature, stored.signature):
            raise self._misfit(f"it was made from other footage, which differs at {frame.time:.3f} s")
        if not all(shows_in(mask.box, frame.image) for mask in masks):
            raise self._misfit(f"a box at {frame.time:.3f} s lies outside the picture")
        if self._probe is None or (signature, size) == (stored.signature, stored.size):
            return
        if not frame.index and stored.size and stored.size[1] < size[1]:
            log.warning("the masks are from a smaller copy (%dx%d), in which small faces are missed", *stored.size)
        # A box that was added by hand has no ID, and is there just because no face is found.
        confident = [mask for mask in masks if mask.id and mask.score >= SURE]
        if confident and frame.time - self._probed_at >= _PROBE_EVERY:
            self._probed_at, sample = frame.time, confident[:: math.ceil(len(confident) / _PROBED_AT_ONCE)]
            self._probed += len(sample)
            self._faceless += sum(self._probe.face_under(frame, mask) is None for mask in sample)

    def _misfit(self, why: str) -> TrackFileError:
        return TrackFileError(f"{self._table.name} does not fit {self._source.name}: {why}")
