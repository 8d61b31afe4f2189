"""The frames of a benchmark. They are held in memory, so that nothing decodes while something is being timed."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from ..sources.frame import with_square_pixels
from ..sources.source import Source
from ..sources.still import read_image

Size = tuple[int, int]

_MOST_BYTES = 2**30
_TURN_FRAMES, _TURN_BYTES = 30, 2**27


class TimedFrame(NamedTuple):
    image: np.ndarray
    seconds: float


@dataclass(frozen=True)
class Clip:
    """`decode_ms` is processor time for each frame, on all threads together."""

    name: str
    frames: list[TimedFrame]
    still: bool
    decode_ms: float

    @property
    def size(self) -> Size:
        height, width, _ = self.frames[0].image.shape
        return width, height

    def turns(self, size: Size) -> Iterator[list[TimedFrame]]:
        """The frames at `size`, in runs that are short enough for every contestant to meet the same conditions."""
        length = min(max(1, _TURN_BYTES // (3 * size[0] * size[1])), _TURN_FRAMES)
        for first in range(0, len(self.frames), length):
            yield [TimedFrame(filling(size, image), seconds) for image, seconds in self.frames[first : first + length]]


def read_clip(source: Source, count: int) -> Clip:
    """The first `count` frames, or as many as fit in a gigabyte. An image is repeated."""
    if source.still and source.path:
        began = time.process_time()
        image = read_image(source.path).image
        decode_ms = 1000 * (time.process_time() - began)
        return Clip(source.name, [TimedFrame(image, 0.0)] * min(count, _MOST_BYTES // image.nbytes), True, decode_ms)

    frames, held, keeping = [], 0, 0.0
    began = time.process_time()
    for frame in islice(source, count):
        # A copy lets the decoder reuse its buffer, as it does in a real run. The copying is no part of decoding.
        copying = time.thread_time()
        frames.append(TimedFrame(with_square_pixels(frame.image, frame.pixel_aspect).copy(), frame.time))
        keeping += time.thread_time() - copying
        if (held := held + frames[-1].image.nbytes) >= _MOST_BYTES:
            break
    return Clip(source.name, frames, False, 1000 * (time.process_time() - began - keeping) / len(frames))


def filling(size: Size, image: np.ndarray) -> np.ndarray:
    """The middle of the image, scaled to fill `size`. Stretched faces or blank bars would change the work."""
    height, width, _ = image.shape
    if (width, height) == size:
        return image
    scale = max(size[0] / width, size[1] / height)
    kept_width, kept_height = (max(1, round(side / scale)) for side in size)
    left, top = (width - kept_width) // 2, (height - kept_height) // 2
    middle = image[top : top + kept_height, left : left + kept_width]
    return cv2.resize(middle, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
