"""Matches found boxes to labelled ones, and takes the average precision, both through pycocotools."""

import io
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ...detector.faces import Faces
from ...models.datasets.coco import LabelledImage


class ScoredBox(NamedTuple):
    """A box in image number `image`. A labelled face has the score of the box that found it, or minus infinity."""

    image: int
    box: tuple[float, float, float, float]
    score: float

    @property
    def width(self) -> float:
        left, _, right, _ = self.box
        return right - left


@dataclass(frozen=True)
class Matching:
    """`ap` is at `iou`, and `ap_coco` is the mean over COCO's ten thresholds. Both are None if there are no faces."""

    images: int
    iou: float
    faces: list[ScoredBox]
    false_alarms: list[ScoredBox]
    ap: float | None
    ap_coco: float | None

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each score that a threshold could have, from infinity down, with its recall and false alarms an image."""
        true, false = (np.sort([mark.score for mark in marks]) for marks in (self.faces, self.false_alarms))
        scores = np.unique(np.concatenate([true[true > -math.inf], false, [math.inf]]))[::-1]
        hits, alarms = (len(each) - each.searchsorted(scores) for each in (true, false))
        return scores, hits / max(1, len(true)), alarms / self.images


def match(images: Sequence[LabelledImage], found: Sequence[Faces], iou: float) -> Matching:
    labelled: list[dict[str, Any]] = []
    reported: list[dict[str, Any]] = []
    for number, (image, faces) in enumerate(zip(images, found, strict=True)):
        labelled += _annotations(number, image.boxes, np.ones(len(image.boxes)))
        labelled += _annotations(number, image.ignored, np.ones(len(image.ignored)), crowd=True)
        reported += _annotations(number, faces.boxes, faces.scores)

    with redirect_stdout(io.StringIO()):
        truth, detections = _data_set(len(images), labelled), _data_set(len(images), reported)
        judge = COCOeval(truth, detections, "bbox")
        judge.params.iouThrs = np.append(iou, judge.params.iouThrs)
        judge.params.areaRng, judge.params.areaRngLbl = [[0, math.inf]], ["all"]
        # COCO's limit of 100 boxes an image would turn a crowd into misses.
        judge.params.maxDets = [sys.maxsize]
        judge.evaluate()
        judge.accumulate()

    true, false = [], []
    for verdict in filter(None, judge.evalImgs):
        for key, finder, ignored in zip(verdict["gtIds"], verdict["gtMatches"][0], verdict["gtIgnore"], strict=True):
            if not ignored:
                score = detections.anns[int(finder)]["score"] if finder else -math.inf
                true.append(truth.anns[key]["mark"]._replace(score=score))
        for key, face, ignored in zip(verdict["dtIds"], verdict["dtMatches"][0], verdict["dtIgnore"][0], strict=True):
            if not (face or ignored):
                false.append(detections.anns[key]["mark"])
    precision = judge.eval["precision"]
    ap, ap_coco = (float(precision[0].mean()), float(precision[1:].mean())) if true else (None, None)
    return Matching(len(images), iou, true, false, ap, ap_coco)


def _annotations(image: int, boxes: np.ndarray, scores: np.ndarray, crowd: bool = False) -> Iterator[dict[str, Any]]:
    for (x1, y1, x2, y2), score in zip(boxes.tolist(), scores.tolist(), strict=True):
        yield {
            "image_id": image,
            "category_id": 1,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": (x2 - x1) * (y2 - y1),
            "iscrowd": crowd,
            "score": score,
            "mark": ScoredBox(image, (x1, y1, x2, y2), score),
        }


def _data_set(images: int, annotations: list[dict[str, Any]]) -> COCO:
    data = COCO()
    data.dataset = {
        "images": [{"id": number} for number in range(images)],
        "categories": [{"id": 1}],
        # From 1, since pycocotools takes a match with annotation 0 for no match.
        "annotations": [annotation | {"id": key} for key, annotation in enumerate(annotations, 1)],
    }
    data.createIndex()
    return data
