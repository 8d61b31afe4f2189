"""Takes out the masks of those who are to stay visible."""

from collections.abc import Collection, Iterable, Iterator

from ...detector.faces import Faces
from ..sources.frame import Frame
from .masks import Mask, as_faces
from .review import Review


class Choice:
    """Lifts a mask only where its number is certain.

    Attributes:
        visible: those of `keep` that have been left unmasked in some frame.
    """

    def __init__(self, keep: Collection[int], review: Review | None = None) -> None:
        self.visible: set[int] = set()
        self._keep, self._review = keep, review

    def __call__(self, found: Iterable[tuple[Frame, list[Mask]]]) -> Iterator[tuple[Frame, Faces]]:
        for frame, masks in found:
            lifted = {mask.id for mask in masks if mask.certain and mask.id in self._keep}
            hidden = [mask for mask in masks if mask.id not in lifted]
            self.visible |= lifted
            if self._review:
                self._review.add(frame, masks, hidden)
            yield frame, as_faces(hidden)
