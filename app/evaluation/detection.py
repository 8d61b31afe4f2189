"""Scores a detector on labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...configs.schema import Config
from ...detector.detector import Detector
from ...detector.faces import Faces
from ...errors import DataError
from ...models.datasets.coco import LabelledImage
from ..terminal import progress_bar, table
from .matching import Matching

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ALLOWED_FALSE_PER_IMAGE = (0.01, 0.1, 1.0)


@dataclass(frozen=True)
class OperatingPoint:
    """What one threshold gives. `min_score` is None if not even the best box may be kept."""

    min_score: float | None
    recall: float | None
    false_per_image: float


@dataclass(frozen=True)
class DetectionScores:
    """These names are the keys of `--json`. With no labelled face, the ratios are None."""

    images: int
    faces: int
    faces_under_min_face: int
    iou: float
    ap: float | None
    ap_coco: float | None
    as_set: OperatingPoint
    allowing: dict[float, OperatingPoint]

    def as_text(self) -> str:
        about = f"{self.images:,} images, {self.faces:,} labelled faces"
        if self.faces_under_min_face:
            about += f", {self.faces_under_min_face:,} of them narrower than --min-face"
        precision = table({f"AP at IoU {self.iou:g}": ".3f", "AP at 0.5 to 0.95": ".3f"}, [(self.ap, self.ap_coco)])
        points = {"as set": self.as_set} | {f"allowing {most:g}": point for most, point in self.allowing.items()}
        recall = table(
            {"": "", "false alarms an image": ".3f", "recall": ".3f", "--min-score": ".4f"},
            [(name, point.false_per_image, point.recall, point.min_score) for name, point in points.items()],
        )
        return f"{about}\n\n{precision}\n\n{recall}"


def detect_all(images: Sequence[LabelledImage], detector: Detector) -> list[Faces]:
    if missing := [image.path for image in images if not image.path.exists()]:
        raise DataError(f"{len(missing)} of the {len(images)} labelled images are missing, such as {missing[0]}")
    found = []
    with progress_bar(len(images), unit=" images") as bar:
        for image in images:
            found.append(detector.detect(image.read()))
            bar.update()
    return found


def score_detections(matching: Matching, config: Config) -> DetectionScores:
    scores, recalls, rates = (values.tolist() for values in matching.curve())

    def point(index: int, min_score: float | None) -> OperatingPoint:
        return OperatingPoint(min_score, recalls[index] if matching.faces else None, rates[index])

    def best_within(most: float) -> OperatingPoint:
        """The highest threshold that gives the recall, so that no false alarm is let in for nothing."""
        index = recalls.index(recalls[sum(rate <= most for rate in rates) - 1])
        return point(index, scores[index] if index else None)

    return DetectionScores(
        images=matching.images,
        faces=len(matching.faces),
        faces_under_min_face=sum(face.width < config.min_face for face in matching.faces),
        iou=matching.iou,
        ap=matching.ap,
        ap_coco=matching.ap_coco,
        as_set=point(sum(score >= config.min_score for score in scores) - 1, config.min_score),
        allowing={most: best_within(most) for most in _ALLOWED_FALSE_PER_IMAGE},
    )


def draw_curve(name: str, matching: Matching, as_set: OperatingPoint, figure: "Figure") -> None:
    _, recalls, rates = matching.curve()
    axes = figure.subplots()
    # Logarithmic, but with a place for no false alarms at all.
    axes.set_xscale("symlog", linthresh=0.01, linscale=0.5)
    axes.xaxis.set_major_formatter("{x:g}")
    right = max(1, 1.2 * rates[-1])
    axes.step([*rates, right], [*recalls, recalls[-1]], where="post")
    label = f"--min-score {as_set.min_score:g}"
    axes.plot(as_set.false_per_image, as_set.recall or 0, "o", label=label, clip_on=False)
    axes.set(xlim=(0, right), ylim=(0, 1.01), xlabel="false alarms an image", ylabel=f"recall at IoU {matching.iou:g}")
    axes.set_title(name)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
