"""Takes out the masks of those who are to stay visible."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..result import Result
from .box_grid import BoxGrid
from .masks import Mask


@dataclass(frozen=True)
class KeepVisible:
    """A step that lifts these people's masks wherever it is certain that they are theirs, and restores all others."""

    people: Collection[str]

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        return map(self._lift, results)

    def _lift(self, result: Result) -> Result:
        masks = [*(result.masks or ()), *result.lifted]
        chosen = [mask.certain and mask.person in self.people for mask in masks]
        # Two faces in one frame are never one person, whatever an edited file says.
        counts = Counter(mask.person for mask, is_chosen in zip(masks, chosen, strict=True) if is_chosen)
        lifted = {row: mask for row, mask in enumerate(masks) if chosen[row] and counts[mask.person] == 1}
        heads = BoxGrid({row: mask.box for row, mask in lifted.items()})
        hidden = [
            mask
            for row, mask in enumerate(masks)
            if row not in lifted
            and not any(_only_smudges(mask, lifted[each]) for each in heads.overlapping(mask.box, 0))
        ]
        return replace(result, masks=tuple(hidden), lifted=tuple(lifted.values()))


class VisibleTally:
    """A step that notes the codes of those who were visible in some frame."""

    def __init__(self) -> None:
        self.visible: set[str] = set()

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        for result in results:
            self.visible.update(mask.person or str(mask.id) for mask in result.lifted)
            yield result


def _only_smudges(mask: Mask, kept: Mask) -> bool:
    """Whether a mask is centred on the kept face, and is either faint or that person's own, carried from nearby."""
    if not (mask.faint or (not mask.score and mask.person == kept.person)):
        return False
    face = kept.face.box
    offset = (mask.box[:2] + mask.box[2:] - face[:2] - face[2:]) / (face[2:] - face[:2])
    return bool(np.hypot(*offset) < 1)
