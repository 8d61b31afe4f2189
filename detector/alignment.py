"""Turns, scales and shifts a face so that its landmarks lie in their usual places."""

import numpy as np

from ..errors import ConfigError, ImageError
from .cascade.crops import grid_pattern, sample
from .faces import Faces
from .frames import ImageLike, as_frame
from .simd import LANES, WORD, kernel

MAX_SIZE = 2048
# ArcFace's template for a crop of 112 pixels, which most recognition networks expect, made symmetric.
_TEMPLATE_PIXELS = np.array([38.4 + 51.6j, 73.6 + 51.6j, 56 + 71.7j, 41.4 + 92.3j, 70.6 + 92.3j])
_SIDE_PIXELS, _CENTRE_PIXELS, _FACE_PIXELS = 112, 56 + 64j, 70
# Points are complex numbers, x + iy, so that one product turns and scales. The template is in face widths.
TEMPLATE = (_TEMPLATE_PIXELS - _CENTRE_PIXELS) / _FACE_PIXELS
_WIDEST_SPACING = 1.7  # samples that are more pixels apart than this would alias


def align(image: ImageLike, faces: Faces, size: int = 112, *, rgb: bool = False) -> np.ndarray:
    """(N, size, size, 3) crops with the eyes level: BGR, or RGB if `rgb`. Past the image's edge, the edge repeats."""
    if not isinstance(faces, Faces):
        raise ImageError(f"expected the Faces that `detect` returns, got {type(faces).__name__}")
    if not isinstance(size, int | np.integer) or not 2 <= size <= MAX_SIZE:
        raise ConfigError(f"size should be a whole number from 2 to {MAX_SIZE}, not {size!r}")
    pixels = (np.arange(size) + 0.5) * _SIDE_PIXELS / size
    pattern = grid_pattern((pixels - _CENTRE_PIXELS.real) / _FACE_PIXELS, (pixels - _CENTRE_PIXELS.imag) / _FACE_PIXELS)
    crops = aligned_crops(as_frame(image, rgb), faces.landmarks, pattern, size)
    return np.ascontiguousarray(crops[..., ::-1]) if rgb else crops


def aligned_crops(frame: np.ndarray, landmarks: np.ndarray, pattern: np.ndarray, side: int) -> np.ndarray:
    """(N, side, side, 3) BGR, at the points of a square `pattern` in face widths."""
    padded = np.ascontiguousarray(np.pad(pattern, ((0, 0), (0, -(side**2) % LANES)), "edge"))
    words, crops = np.empty(padded.shape[1] * WORD, np.uint8), np.empty((len(landmarks), side, side, 3), np.uint8)
    for crop, points in zip(crops, as_points(landmarks), strict=True):
        sample_aligned(frame, points, padded, side, words, 0)
        crop[:] = words[: side**2 * WORD].reshape(side, side, WORD)[..., :3]
    return crops


def as_points(landmarks: np.ndarray) -> np.ndarray:
    """(N, 5, 2) landmarks as (N, 5) complex numbers."""
    points = np.array(landmarks, np.float64, order="C").reshape(-1, 2 * len(TEMPLATE)).view(np.complex128)
    if not np.isfinite(points).all():
        raise ImageError("a face cannot be aligned without all five of its landmarks")
    return points


@kernel
def fit_template(points: np.ndarray) -> tuple[complex, complex]:
    """The `centre` and `axis` for which centre + axis * TEMPLATE lies on `points`. The angle of `axis` is the roll.

    It is the inverse of the least-squares fit of the points to the template, which keeps a profile at its true size.
    """
    middle, usual_middle = points.sum() / len(points), TEMPLATE.sum() / len(points)
    spread, overlap = 1e-9, 1e-9 + 0j
    for i in range(len(points)):
        spread += abs(points[i] - middle) ** 2
        overlap += (points[i] - middle).conjugate() * (TEMPLATE[i] - usual_middle)
    axis = spread * overlap.conjugate() / max(abs(overlap) ** 2, 1e-18)
    return middle - axis * usual_middle, axis


@kernel
def sample_aligned(
    frame: np.ndarray, points: np.ndarray, pattern: np.ndarray, side: int, crop: np.ndarray, at: int
) -> float:
    """Write a BGR word to `crop`, from byte `at`, for each point of a square `pattern`. Returns its roll in degrees."""
    centre, axis = fit_template(points)
    height, width, _ = frame.shape
    middle_spacing = (pattern[0, side // 2] - pattern[0, side // 2 - 1]) * abs(axis)
    factor = max(1, int(min(middle_spacing + 2 - _WIDEST_SPACING, height, width)))
    if factor == 1 and frame.size > WORD:  # `sample` reads whole words
        _sample_turned(frame, pattern, centre, axis, crop, at)
    else:
        # Only this face's part of the frame is shrunk, so that the time does not depend on the frame's size.
        reach = max(-pattern[1, 0], pattern[1, -1]) * (abs(axis.real) + abs(axis.imag)) + factor
        left, columns = _blocks_around(centre.real, reach, width, factor)
        top, rows = _blocks_around(centre.imag, reach, height, factor)
        shrunk = _block_means(frame, left, top, columns, rows, factor)
        _sample_turned(shrunk, pattern, (centre - complex(left, top)) / factor, axis / factor, crop, at)
    return np.degrees(np.arctan2(axis.imag, axis.real))


@kernel
def _sample_turned(
    frame: np.ndarray, pattern: np.ndarray, centre: complex, axis: complex, crop: np.ndarray, at: int
) -> None:
    bounds, axes = (0, 0, frame.shape[1], frame.shape[0]), (axis.real, -axis.imag, axis.imag, axis.real)
    sample(frame, bounds, pattern, (centre.real, centre.imag), axes, crop, at)


@kernel
def _blocks_around(middle: float, reach: float, length: int, factor: int) -> tuple[int, int]:
    """The first pixel and the number of the whole blocks of `factor` pixels that cover a stretch of a side."""
    first = int(min(max(middle - reach, 0), length - factor))
    return first, int(min(2 * reach + factor, length - first)) // factor


@kernel
def _block_means(frame: np.ndarray, left: int, top: int, columns: int, rows: int, factor: int) -> np.ndarray:
    # A spare row, since `sample` cannot reach the very last pixel.
    means, sums = np.zeros((rows + 1, columns, 3), np.uint8), np.empty(columns * factor * 3, np.uint32)
    pixels, share = sums.reshape(-1, 3), np.float32(1 / factor**2)
    for row in range(rows):
        sums[:] = 0
        for y in range(top + row * factor, top + (row + 1) * factor):
            line = frame[y].ravel()[left * 3 :]
            for i in range(len(sums)):
                sums[i] += line[i]
        for column in range(columns):
            blue = green = red = 0
            for x in range(column * factor, (column + 1) * factor):
                pixel = np.uintp(x)  # unsigned, or Numba would test for a negative index
                blue, green, red = blue + pixels[pixel, 0], green + pixels[pixel, 1], red + pixels[pixel, 2]
            means[row, column, 0] = np.float32(blue) * share + 0.5
            means[row, column, 1] = np.float32(green) * share + 0.5
            means[row, column, 2] = np.float32(red) * share + 0.5
    means[rows] = means[rows - 1]
    return means
