"""Scenes made from the three public-domain portraits that scikit-image and matplotlib ship."""

import functools
import json
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib import cbook
from skimage import data


class Portrait(NamedTuple):
    pixels: np.ndarray
    box: tuple[int, int, int, int]
    landmarks: tuple


@functools.cache
def portrait(name):
    """Head and shoulders. The boxes and landmarks are model-labelled."""
    if name == "collins":
        marks = ((83, 101), (127, 103), (104, 127), (82, 141), (125, 143))
        return Portrait(np.ascontiguousarray(data.astronaut()[:290, 120:330, ::-1]), (58, 58, 152, 178), marks)
    if name == "cameraman":  # grey, and in profile
        marks = ((115, 108), (128, 106), (131, 126), (114, 139), (123, 138))
        return Portrait(cv2.cvtColor(data.camera()[40:280, 120:360], cv2.COLOR_GRAY2BGR), (75, 75, 135, 158), marks)
    pixels = cv2.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    marks = ((137, 192), (216, 188), (180, 232), (148, 274), (210, 271))
    return Portrait(pixels[:480, 86:446], (88, 112, 268, 330), marks)


@functools.cache
def _wall(width, height):
    return cv2.cvtColor(cv2.resize(data.brick(), (width, height)) // 2 + 40, cv2.COLOR_GRAY2BGR)


def scene(*people, size=(480, 320), wall=None):
    """An image with each (name, x, y, face width[, degrees]) in front of those before it, and their face boxes."""
    image, boxes = (_wall(*size) if wall is None else wall).copy(), []
    for name, x, y, width, *tilt in people:
        pixels, (x1, y1, x2, y2), _ = portrait(name)
        scale = width / (x2 - x1)
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        centre = (x1 + x2) / 2 * scale, (y1 + y2) / 2 * scale
        matrix = cv2.getRotationMatrix2D(centre, tilt[0] if tilt else 0, 1)
        matrix[:, 2] += x - centre[0], y - centre[1]
        cv2.warpAffine(small, matrix, image.shape[1::-1], image, borderMode=cv2.BORDER_TRANSPARENT)
        half = width / 2, (y2 - y1) * scale / 2
        boxes.append([x - half[0], y - half[1], x + half[0], y + half[1]])
    return image, np.clip(np.reshape(boxes, (-1, 4)), 0, image.shape[1::-1] * 2)


def iou(first, second):
    """Of every box in `first` with every box in `second`."""
    first, second = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(-1)
    return shared / (sum((boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (first, second)) - shared)


def write_coco(folder, count):
    """A labelled folder of `count` small pictures, each with one of the two people."""
    rng, images, annotations = np.random.default_rng(0), [], []
    walls = [data.brick(), data.grass(), data.gravel(), data.coffee()[..., ::-1], data.rocket()[..., ::-1]]
    for number in range(count):
        name, (x, y, width) = ("hopper", "collins")[number % 2], rng.uniform((60, 60, 28), (140, 100, 60))
        wall = np.atleast_3d(cv2.resize(walls[number % 5], (200, 160))) * np.ones(3, np.uint8)
        image, (box,) = scene((name, x, y, width), wall=wall)
        _, original, landmarks = portrait(name)
        points = box[:2] + np.subtract(landmarks, original[:2]) * width / (original[2] - original[0])
        cv2.imwrite(str(folder / f"{number}.png"), image)
        images.append({"id": number, "file_name": f"{number}.png"})
        keypoints = np.column_stack([points, np.full(5, 2)]).ravel().tolist()
        annotations.append({"image_id": number, "bbox": [*box[:2], *(box[2:] - box[:2])], "keypoints": keypoints})
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return folder
