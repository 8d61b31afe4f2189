"""Takes out the masks of those who are to stay visible."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..result import Result


class KeepVisible:
    """A step that lifts a mask only where its number is certain.

    Attributes:
        visible: those of `keep` that have been left unmasked in some frame.
    """

    def __init__(self, keep: Collection[int]) -> None:
        self.visible: set[int] = set()
        self._keep = keep

    def __call__(self, results: Iterator[Result]) -> Iterator[Result]:
        for result in results:
            masks = result.masks or ()
            lifted = {mask.id: mask for mask in masks if mask.certain and mask.id in self._keep}
            self.visible.update(lifted)
            hidden = tuple(mask for mask in masks if mask.id not in lifted)
            yield replace(result, masks=hidden, lifted=tuple(lifted.values()))
