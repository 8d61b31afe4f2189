"""What travels through the pipeline. Steps and outputs import this, and need not know each other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..detector.faces import Faces
from .sources.frame import Frame
from .sources.sound import SoundPacket

if TYPE_CHECKING:
    from .anonymize.masks import Mask

NO_FACES = Faces(
    np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty((0, 5, 2), np.float32), np.empty(0, int)
)


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """All that is known of one frame. A step adds to it with `dataclasses.replace`. Boxes are in the frame's pixels.

    Attributes:
        faces: those that the tracker saw.
        cut: the frame begins a new shot.
        shot: counts the shots, from 1.
        masks: the areas to hide, or None where nothing is being anonymised.
        lifted: the masks of those who were chosen to stay visible.
        survivors: the boxes that the pre-network passed, if they were asked for.
        tracking_seconds: the time that the tracker took.
        sound: the packets that begin before this frame, if an output wants them.
    """

    frame: Frame
    faces: Faces = field(default_factory=lambda: NO_FACES)
    cut: bool = False
    shot: int = 1
    masks: "tuple[Mask, ...] | None" = None
    lifted: "tuple[Mask, ...]" = ()
    survivors: np.ndarray | None = None
    tracking_seconds: float = 0.0
    sound: tuple[SoundPacket, ...] = ()

    @property
    def ids(self) -> list[int]:
        """Of what the outputs show: the masks when anonymising, and else the faces."""
        if self.masks is not None:
            return [mask.id for mask in self.masks]
        return [] if self.faces.ids is None else self.faces.ids.tolist()


# A step may hold results back, but gives them in order.
Step = Callable[[Iterator[Result]], Iterator[Result]]
