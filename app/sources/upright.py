"""Turns decoded pictures into frames as a player would show them: progressive, upright and in standard range."""

import struct
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from typing import NamedTuple, cast

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorTrc

from .container import Decoded
from .frame import Frame

_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_TONE_MAP = "out_transfer=bt709:out_primaries=bt709:out_color_matrix=bt709:out_range=tv:intent=perceptual"
# That keeps the highlights, but leaves the mid-tones, and so the faces, about a fifth too dark.
_LIFT = "y=16+(clipval-16)*(1.25-0.25*((clipval-16)/219)^2):u=128+(val-128)*1.2:v=128+(val-128)*1.2"

# By their numbers in H.273. The scaler converts only these matrices; its nearest serves for the constant-luminance one.
_RGB, _UNSPECIFIED = 0, 2
_MATRICES = {_RGB: _RGB, 1: 1, 4: 4, 5: 5, 6: 6, 7: 7, 9: 9, 10: 9}
_PRIMARIES = (1, 4, 5, 6, 7, 8, 9, 11, 12, 22)
_TRANSFERS = (1, 4, 5, 6, 7, 8, 11, 12, 13, 14, 15, 16, 17, 18)

Filter = tuple[str, str | None]

# As a player shows it. The colours under transparent pixels would else come to light.
_ON_BLACK: list[Filter] = [("format", "gbrap"), ("premultiply", "inplace=1"), ("format", "gbrp")]

# The scaler refuses some tags that it has no need of here.
_TO_BGR: list[Filter] = [
    ("setparams", "color_primaries=unknown:color_trc=unknown"),
    ("scale", None),
    ("format", "bgr24"),
]


class _Layout(NamedTuple):
    """All that decides which filters a picture needs."""

    width: int
    height: int
    format: str
    matrix: int
    range: int
    hdr: bool
    interlaced: bool
    turns: tuple[str, ...]

    @classmethod
    def of(cls, decoded: Decoded) -> "_Layout":
        picture = decoded.picture
        return cls(
            picture.width,
            picture.height,
            picture.format.name,
            picture.colorspace,
            picture.color_range,
            picture.color_trc in _HDR,
            picture.interlaced_frame,
            _turns(picture),
        )

    @property
    def sideways(self) -> bool:
        return "transpose" in self.turns

    @property
    def upright_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.sideways else (self.width, self.height)

    def filters(self, size: tuple[int, int]) -> list[Filter]:
        filters: list[Filter] = []
        if self.interlaced:
            filters.append(("bwdif", "mode=send_frame"))
        pixel_format = av.VideoFormat(self.format)
        transparent = pixel_format.has_palette or any(part.is_alpha for part in pixel_format.components)
        if self.hdr:
            filters += [("scale", _TONE_MAP), ("format", "yuva420p" if transparent else "yuv420p"), ("lutyuv", _LIFT)]
        if transparent:
            filters += _ON_BLACK
        filters += [(turn, None) for turn in self.turns]
        if self.upright_size != size:
            box = "{}:{}".format(*size)
            filters += [("scale", f"{box}:force_original_aspect_ratio=decrease"), ("format", "yuv444p")]
            filters.append(("pad", f"{box}:-1:-1"))
        return filters


class Upright:
    """Every frame gets the size of the first, so that boxes mean the same throughout."""

    def __init__(self) -> None:
        self._size: tuple[int, int] | None = None

    def __call__(self, pictures: Iterable[Decoded]) -> Iterator[Frame]:
        for layout, run in groupby(map(_with_usable_tags, pictures), _Layout.of):
            self._size = self._size or layout.upright_size
            graph = _Graph(layout, layout.filters(self._size))
            # One picture comes out for each that goes in, but the deinterlacer runs one behind.
            waiting: deque[Decoded] = deque()
            for decoded in chain(run, [None]):
                if decoded:
                    waiting.append(decoded)
                for picture, image in graph.process(decoded.picture if decoded else None):
                    _, time, duration, aspect = waiting.popleft()
                    pixel_aspect = 1 / aspect if layout.sideways else aspect
                    yield Frame(image, time, duration, pixel_aspect=pixel_aspect, picture=picture)


class _Graph:
    """Applies filters, and gives each result both as it is and as BGR.

    A graph converts faster than `VideoFrame.reformat`, since it reuses its buffers.
    """

    def __init__(self, layout: _Layout, filters: list[Filter]) -> None:
        graph = self._graph = av.filter.Graph()
        # Colour conversion alone is too quick to gain from threads.
        graph.threads = 0 if filters else 1
        entry = graph.add(
            "buffer",
            video_size=f"{layout.width}x{layout.height}",
            pix_fmt=layout.format,
            colorspace=str(layout.matrix),
            range=str(layout.range),
            time_base="1/1000",
        )
        fork, self._pictures, self._images = graph.add("split"), graph.add("buffersink"), graph.add("buffersink")
        to_bgr = [graph.add(*filter) for filter in _TO_BGR]
        graph.link_nodes(entry, *(graph.add(*filter) for filter in filters), fork, self._pictures)
        fork.link_to(to_bgr[0], output_idx=1)
        graph.link_nodes(*to_bgr, self._images).configure()

    def process(self, picture: av.VideoFrame | None) -> Iterator[tuple[av.VideoFrame, np.ndarray]]:
        """None brings out what is held back."""
        self._graph.vpush(picture)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                result, bgr = cast(av.VideoFrame, self._pictures.pull()), cast(av.VideoFrame, self._images.pull())
                # A caller may draw on the image, so it must not be the decoder's own memory.
                shared = result.format.name == bgr.format.name
                yield result, np.array(bgr.to_ndarray(), order="C", copy=shared or None)


def _with_usable_tags(decoded: Decoded) -> Decoded:
    """A tag that the scaler refuses is dropped, and the picture is read as an untagged one is."""
    picture = decoded.picture
    picture.colorspace = _MATRICES.get(picture.colorspace, _UNSPECIFIED)
    if picture.colorspace == _RGB and picture.format.name.startswith("yuv"):
        picture.colorspace = _UNSPECIFIED
    if picture.color_primaries not in _PRIMARIES:
        picture.color_primaries = _UNSPECIFIED
    if picture.color_trc not in _TRANSFERS:
        picture.color_trc = _UNSPECIFIED
    return decoded


def _turns(picture: av.VideoFrame) -> tuple[str, ...]:
    """The filters that do what the display matrix asks, which is to move (x, y) to (ax + cy, bx + dy)."""
    if (matrix := picture.side_data.get("DISPLAYMATRIX")) is None:
        return ()
    a, b, _, c, d, *_ = struct.unpack("9i", bytes(matrix))
    sideways = abs(b) > abs(a)
    across, down = (c, b) if sideways else (a, d)
    return tuple(
        name for name, needed in {"transpose": sideways, "hflip": across < 0, "vflip": down < 0}.items() if needed
    )
