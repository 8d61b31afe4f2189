"""Samples a square around a candidate along its angle, and evens out its brightness and contrast."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError
from ..nn.matmul import MAX_ACTIVATION
from ..simd import (
    LANES,
    NEARBY,
    VECTOR,
    WORD,
    clip,
    floats,
    gather_rising_words,
    gather_words,
    inlined,
    ints,
    kernel,
    load,
    load_words,
    store_words,
    total,
)
from .candidates import ANGLE, QUARTER_TURN, X, Y, face_size
from .mipmap import Mipmap, halved, halvings_for
from .resampling import blend, blend_rows, prefetch_bytes, store_taps, taps

_U, _V, _U_SPACING, _V_SPACING, _CENTRAL = range(5)  # the rows of a pattern
_SPREAD = 20  # what one standard deviation of the face's brightness becomes
_NOISE_FLOOR = 4  # added to that deviation, so that a blank wall's noise is not blown up
# The networks know faces that are tilted this far, and a crop along the frame's own axes is much quicker.
_SLIGHT_TILT = np.radians(20)


class Cropper(NamedTuple):
    """How a module's square crop is cut.

    Attributes:
        pattern: its points, as from `crop_pattern`.
        axis: the offsets and spacings along one side, padded to whole vectors.
        orders: for each quarter turn, where each of its words lies in an upright crop.
        most_tint, warm: as `normalise` takes them.
    """

    pattern: np.ndarray
    axis: np.ndarray
    orders: np.ndarray
    side: int
    mirror: bool
    most_tint: float
    warm: bool


def make_cropper(settings: Mapping[str, float], mirror: bool) -> Cropper:
    side, span, fovea = int(settings["side"]), settings["span"], settings["fovea"]
    most_tint, warm = settings.get("most_tint", np.inf), bool(settings.get("warm"))
    if side not in range(WORD, 257, WORD) or not (0 < span < 100 and 0 <= fovea < 1 and most_tint >= 0):
        raise ModelError(f"the model is damaged: no crop has the settings {dict(settings)}")
    pattern = crop_pattern(side, span, fovea)
    axis = np.pad(pattern[[_U, _U_SPACING], :side], ((0, 0), (0, -side % LANES)), "edge")
    words = np.arange(side * side, dtype=np.uint32).reshape(side, side)
    orders = np.array([np.rot90(words, turn)[:, :: -1 if mirror else 1].ravel() for turn in range(4)])
    return Cropper(pattern, np.ascontiguousarray(axis), orders, side, mirror, float(most_tint), warm)


def crop_pattern(side: int, span: float, fovea: float) -> np.ndarray:
    """Where the samples of a crop lie, in face sizes from its centre, across `span` face sizes.

    With `fovea` above 0 they thin out towards the rim: the face stays sharp and the shoulders still fit.
    """
    even = (np.arange(side) + 0.5) / side * 2 - 1
    offsets = span / 2 * ((1 - fovea) * even + fovea * even**3)
    return grid_pattern(offsets, offsets)


def grid_pattern(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    u, v = np.meshgrid(across, down)
    spacings = np.meshgrid(np.gradient(across), np.gradient(down))
    return np.array([u, v, *spacings, np.maximum(abs(u), abs(v)) < 0.55], np.float32).reshape(5, -1)


@inlined
def luma(pixels: Any) -> Any:
    """(B + 2G + R) / 4 of each word."""
    return ((pixels & 255) + (pixels >> 7 & 510) + (pixels >> 16 & 255)) >> 2


@inlined
def crop_angle(angle: float) -> float:
    """The angle along which a candidate is cropped: its own, or the nearest quarter turn if that is close."""
    nearest = np.rint(angle * (1 / QUARTER_TURN)) * QUARTER_TURN
    return nearest if abs(angle - nearest) < _SLIGHT_TILT else angle


@kernel
def cut_crops(mipmap: Mipmap, cropper: Cropper, batch: np.ndarray, crops: np.ndarray) -> None:
    """Write each candidate's normalised crop to `crops`, end to end. It needs a vector's room beyond the last."""
    side, finest = cropper.side, cropper.axis[1, cropper.side // 2]
    lines = np.empty(side * (mipmap.frame.shape[1] * 3 + VECTOR) + NEARBY + VECTOR, np.uint8)
    table, words = np.empty((6, cropper.axis.shape[1]), np.int32), crops.view(np.uint32)
    unturned = np.empty(side * side + LANES, np.uint32)
    for item in range(len(batch)):
        halvings = halvings_for(mipmap, finest * face_size(batch, item))
        image, scale, at = halved(mipmap, halvings), 1 / (1 << halvings), item * side * side
        centre, size = (batch[item, X] * scale, batch[item, Y] * scale), face_size(batch, item) * scale
        angle = crop_angle(batch[item, ANGLE])
        turns = int(np.rint(angle * (1 / QUARTER_TURN)))
        if angle != turns * QUARTER_TURN:
            cos, sin, across = np.cos(angle) * size, np.sin(angle) * size, -1 if cropper.mirror else 1
            axes = cos * across, -sin, sin * across, cos
            sample(image, (0, 0, image.shape[1], image.shape[0]), cropper.pattern, centre, axes, crops, at * WORD)
        elif turns % 4 or cropper.mirror:
            _sample_upright(image, cropper, centre, size, table, lines, unturned)
            order, crop = cropper.orders[turns % 4], words[at:]
            for word in range(side * side):
                crop[word] = unturned[order[word]]
        else:
            _sample_upright(image, cropper, centre, size, table, lines, words[at:])
        normalise(cropper.pattern, crops, at * WORD, cropper.most_tint, cropper.warm)


@kernel
def _sample_upright(
    image: np.ndarray,
    cropper: Cropper,
    centre: tuple[float, float],
    size: float,
    table: np.ndarray,
    lines: np.ndarray,
    words: np.ndarray,
) -> None:
    """`sample` along the image's own axes, where whole rows can be mixed first, which leaves few scattered reads."""
    (height, width, _), axis, side, pixels = image.shape, cropper.axis, cropper.side, image.ravel()
    lefts, rights, across, tops, bottoms, down = table[0], table[1], table[2], table[3], table[4], table[5]
    for i in range(0, side, LANES):
        offsets, spacings = load(axis, i) * size, load(axis, axis.shape[1] + i) * size
        store_taps(offsets + centre[0], spacings, width, i, lefts, rights, across)
        store_taps(offsets + centre[1], spacings, height, i, tops, bottoms, down)
    first, count = lefts[0] * 3, (rights[side - 1] + 1 - lefts[0]) * 3
    for y in range(side):
        prefetch_bytes(pixels, tops[y] * width * 3 + first, count)
        prefetch_bytes(pixels, bottoms[y] * width * 3 + first, count)
    pitch = count + -count % VECTOR
    for y in range(side):
        upper, lower = tops[y] * width * 3 + first, bottoms[y] * width * 3 + first
        blend_rows(pixels, upper, lower, count, down[y], False, lines, y * pitch)
    # From the right, since the last vector of a row may spill into the next row.
    for x in range((side - 1) // LANES * LANES, -1, -LANES):
        left, right, shares = load(lefts, x) * 3 - first, load(rights, x) * 3 - first, load(across, x)
        for y in range(side):
            pair = gather_rising_words(lines, y * pitch, left), gather_rising_words(lines, y * pitch, right)
            store_words(words, y * side + x, blend(pair[0], pair[1], shares))


@kernel
def sample(
    frame: np.ndarray,
    bounds: tuple[int, int, int, int],
    pattern: np.ndarray,
    centre: tuple[float, float],
    axes: tuple[float, float, float, float],
    crop: np.ndarray,
    at: int,
) -> None:
    """Write a BGR word to `crop`, from byte `at`, for each point of `pattern`.

    Point (u, v) lies at `centre` + `axes` @ (u, v). Past `bounds`, which are x1, y1, x2, y2, the edge repeats.
    """
    count, row_stride = pattern.shape[1], frame.shape[1] * 3
    size = np.sqrt(abs(axes[0] * axes[3] - axes[1] * axes[2]))
    last = frame.size - 6  # the word of the very last pixel would reach past the frame
    for i in range(0, count, LANES):
        u, v = load(pattern, _U * count + i), load(pattern, _V * count + i)
        x, y = u * axes[0] + v * axes[1] + centre[0], u * axes[2] + v * axes[3] + centre[1]
        left, right, across = taps(x, load(pattern, _U_SPACING * count + i) * size, bounds[0], bounds[2])
        top, bottom, down = taps(y, load(pattern, _V_SPACING * count + i) * size, bounds[1], bounds[3])
        upper = _blend_row(frame, top * row_stride, left * 3, right * 3, across, last)
        lower = _blend_row(frame, bottom * row_stride, left * 3, right * 3, across, last)
        store_words(crop, at + i * WORD, blend(upper, lower, down))


@inlined
def _blend_row(frame: np.ndarray, row: Any, left: Any, right: Any, share: Any, last: int) -> Any:
    first, second = clip(row + left, 0, last), clip(row + right, 0, last)
    return blend(gather_words(frame, 0, first), gather_words(frame, 0, second), share)


@kernel
def normalise(pattern: np.ndarray, crop: np.ndarray, at: int, most_tint: float = np.inf, warm: bool = False) -> None:
    """Bring each word to seven bits a byte: B, G and R against the face's own brightness, then plain brightness.

    Only the centre sets the level, so a window behind a dark face does not flatten it. No colour's mean ends further
    than `most_tint` from the middle, or light of one strong colour would push all three out of range. With `warm`,
    red and blue change places if the centre has more blue, so that their order in the frame makes no difference.
    """
    count = pattern.shape[1]
    samples, blues, greens, reds, greys, squares = ints(0), ints(0), ints(0), ints(0), ints(0), ints(0)
    for i in range(0, count, LANES):
        central, pixels = ints(load(pattern, _CENTRAL * count + i)), load_words(crop, at + i * WORD)
        pixels = pixels & 0 - central
        grey = luma(pixels)
        samples, greys, squares = samples + central, greys + grey, squares + grey * grey
        blues, greens, reds = blues + (pixels & 255), greens + (pixels >> 8 & 255), reds + (pixels >> 16 & 255)
    share = 1 / total(samples)
    mean = total(greys) * share
    gain = _SPREAD / (np.sqrt(max(total(squares) * share - mean * mean, 0.0)) + _NOISE_FLOOR)
    blue, green, red, shifts = total(blues) * share, total(greens) * share, total(reds) * share, (0, 8, 16)
    if warm and blue > red:
        blue, red, shifts = red, blue, (16, 8, 0)
    offsets = (
        _offset(blue, mean, gain, most_tint),
        _offset(green, mean, gain, most_tint),
        _offset(red, mean, gain, most_tint),
    )
    for i in range(0, count, LANES):
        pixels = load_words(crop, at + i * WORD)
        words = luma(pixels) >> 1 << 24
        for channel in range(3):
            values = floats(pixels >> shifts[channel] & 255) * gain + offsets[channel]
            words = words | ints(clip(values, 0, MAX_ACTIVATION)) << 8 * channel
        store_words(crop, at + i * WORD, words)


@inlined
def _offset(colour: float, grey: float, gain: float, most_tint: float) -> float:
    return (MAX_ACTIVATION + 2) / 2 - colour * gain + min(max((colour - grey) * gain, -most_tint), most_tint)
