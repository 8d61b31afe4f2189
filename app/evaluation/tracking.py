"""Scores tracks against labelled ones. The metrics are those of `trackers`, which tests them against TrackEval."""

import logging
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from trackers.eval import box_ioa, box_iou, compute_clear_metrics, compute_hota_metrics, compute_identity_metrics

from ...detector.faces import Faces
from ...detector.tracker import Tracker
from ...errors import DataError
from ..pipeline import Pipeline
from ..sources.source import Source
from ..terminal import progress_bar, table
from ..tracking import Tracking
from .mot import UNLABELLED, LabelledFrame

log = logging.getLogger(__name__)

_LEAST_SHARE_LABELLED = 0.9


@dataclass(frozen=True)
class TrackScores:
    """These names are the keys of `--json`. With no labelled face, the ratios are None."""

    frames: int
    faces: int
    iou: float
    idf1: float | None
    mota: float | None
    hota: float | None
    recall: float | None
    misses: int
    false_boxes: int
    id_switches: int

    def as_text(self) -> str:
        ratios = dict.fromkeys(("IDF1", "MOTA", "HOTA", "recall"), ".3f")
        counts = dict.fromkeys(("misses", "false boxes", "ID switches"), ",")
        row = self.idf1, self.mota, self.hota, self.recall, self.misses, self.false_boxes, self.id_switches
        about = f"{self.frames:,} frames, {self.faces:,} labelled faces, matched at IoU {self.iou:g}"
        return f"{about}\n\n{table(ratios | counts, [row])}"


def track_all(source: Source, tracker: Tracker) -> list[Faces]:
    with progress_bar(source.length and round(source.length * source.rate), unit=" frames") as bar:
        found = []
        for result in Pipeline(source, [Tracking(tracker)]).results():
            found.append(result.faces)
            bar.update()
    if source.damaged:
        raise DataError(f"{source.name} has damaged packets, so its frames cannot be matched to labels by number")
    return found


def check_length(path: Path, labels: Mapping[int, LabelledFrame], source: Source, frames: int) -> None:
    last = max(labels, default=frames - 1) + 1
    if last > frames and source.span.end == math.inf:
        raise DataError(f"{path} has labels for frame {last}, but {source.name} ends at frame {frames}")
    if last < _LEAST_SHARE_LABELLED * frames:
        log.warning("The labels end at frame %d of %d. Later faces count as false, unless you use --end.", last, frames)


def score_tracks(found: Iterable[Faces], labels: Mapping[int, LabelledFrame], iou: float) -> TrackScores:
    true_ids, found_ids, overlaps = [], [], []
    for index, faces in enumerate(found):
        truth = labels.get(index, UNLABELLED)
        overlap = box_iou(truth.boxes, faces.boxes)
        judged = _matched(overlap, iou) | ~(box_ioa(faces.boxes, truth.ignored) >= iou).any(axis=1)
        true_ids.append(truth.ids)
        found_ids.append(np.asarray(faces.ids)[judged])
        overlaps.append(overlap[:, judged])

    clear = compute_clear_metrics(true_ids, found_ids, overlaps, iou)
    labelled = sum(map(len, true_ids))
    return TrackScores(
        frames=len(true_ids),
        faces=labelled,
        iou=iou,
        idf1=compute_identity_metrics(true_ids, found_ids, overlaps, iou)["IDF1"] if labelled else None,
        mota=clear["MOTA"] if labelled else None,
        hota=compute_hota_metrics(true_ids, found_ids, overlaps)["HOTA"] if labelled else None,
        recall=clear["CLR_Re"] if labelled else None,
        misses=clear["CLR_FN"],
        false_boxes=clear["CLR_FP"],
        id_switches=clear["IDSW"],
    )


def _matched(overlap: np.ndarray, iou: float) -> np.ndarray:
    """Which found boxes belong to a labelled face. Those count even inside a region to ignore."""
    rows, columns = linear_sum_assignment(overlap * (overlap >= iou), maximize=True)
    matched = np.zeros(overlap.shape[1], bool)
    matched[columns] = overlap[rows, columns] >= iou
    return matched
