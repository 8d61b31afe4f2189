"""A first pass over a whole file, which finds its masks and who is under them before anything is written."""

import hashlib
import string
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..result import Result, Step
from ..signature import signature_of
from ..sources.source import Source
from ..tracking import Tracking
from .lookahead import REACH, Handover
from .mask_table import FrameMasks, MaskTable, as_rows
from .masking import Masking
from .masks import SURE, Mask

if TYPE_CHECKING:
    from ...detector.tracker import Tracker
    from ...detector.tracking.grouping import Grouping

# None of these is easily read as another.
_SIGNS = "acdefhjkmnprtuvwxy3479"
_LETTERS = _SIGNS.rstrip(string.digits)
_CODE_LENGTH = 6
_CLEAR = 0.9  # the score that a track must once reach to be taken for a person


class MaskSearch:
    """Run a pipeline with its `steps`. It holds only grey frames, so its memory is a fraction of a single pass's.

    Attributes:
        table: what has been found. It has no people until `name_people` is called.
    """

    def __init__(self, tracker: "Tracker") -> None:
        self.table = MaskTable("the search")
        self._tracker, self._still = tracker, False
        self._track_of: dict[int, int] = {}  # by tracklet
        self._best_score: dict[int, float] = defaultdict(float)  # by track
        self._handovers: dict[tuple[int, int], float] = {}  # the first time for each pair of tracklets

    def steps(self, source: Source) -> list[Step]:
        self._still, self._tracker.keep_history = source.still, True
        masking = Masking(source, self._tracker, REACH, self._note, self._note_handover, in_colour=False)
        return [Tracking(self._tracker), masking, self._store]

    def name_people(self, grouping: "Grouping | None") -> dict[int, str]:
        """Give the masks their people's codes, and return the code of each of the grouping's people who has one."""
        least = SURE if self._still else _CLEAR
        person_of = {
            tracklet: grouping.people[track]
            for tracklet, track in self._track_of.items()
            if grouping and self._best(tracklet) >= least
        }
        self._mark_certain(person_of, grouping)
        codes = self._codes(person_of)
        for frame in self.table.frames:
            tracklets = frame.rows["id"].tolist()
            frame.rows["person"] = [codes.get(person_of.get(tracklet, 0), "") for tracklet in tracklets]
            frame.rows["faint"] = [self._best(tracklet) < SURE for tracklet in tracklets]
        return codes

    def _note(self, result: Result, seen: list[Mask]) -> None:
        self._track_of.update(zip((mask.id for mask in seen), result.ids, strict=True))
        for mask, track in zip(seen, result.ids, strict=True):
            self._best_score[track] = max(self._best_score[track], mask.score)

    def _note_handover(self, handover: Handover) -> None:
        self._handovers.setdefault((handover.taker, handover.other), handover.time)

    def _best(self, tracklet: int) -> float:
        return self._best_score[self._track_of[tracklet]]

    def _store(self, results: Iterator[Result]) -> Iterator[Result]:
        for result in results:
            image = result.frame.image
            size = image.shape[1], image.shape[0]
            self.table.frames.append(
                FrameMasks(result.frame.time, as_rows(result.masks or ()), size, signature_of(image))
            )
            yield result

    def _mark_certain(self, person_of: dict[int, int], grouping: "Grouping | None") -> None:
        """A sighting must be sure by its motion and by its embedding, and far from a dissolve to someone else."""
        frames = self.table.frames
        doubted = self._near_handovers(person_of)
        for index, frame in enumerate(frames):
            frame.rows["certain"] &= np.array(
                [
                    tracklet in person_of
                    and (person_of[tracklet], index) not in doubted
                    and (self._still or bool(grouping and grouping.is_sure(self._track_of[tracklet], index)))
                    for tracklet in frame.rows["id"].tolist()
                ],
                bool,
            )

    def _near_handovers(self, person_of: dict[int, int]) -> set[tuple[int, int]]:
        """Each person and frame in which someone else's face may show through."""
        times = np.array([frame.time for frame in self.table.frames])
        doubted: set[tuple[int, int]] = set()
        for (taker, other), time in self._handovers.items():
            if taker in person_of and self._best(other) >= SURE and person_of.get(other) != person_of[taker]:
                first, last = np.searchsorted(times, [time - REACH, time + REACH])
                doubted.update((person_of[taker], index) for index in range(first, last))
        return doubted

    def _codes(self, person_of: dict[int, int]) -> dict[int, str]:
        """A code is a digest of all that it would uncover, so under any other search it is the same or is unknown."""
        digests = defaultdict(hashlib.sha256)  # type: ignore[var-annotated]
        for frame in self.table.frames:
            certain = frame.rows[frame.rows["certain"]]
            for tracklet, box in zip(certain["id"].tolist(), certain["box"].round().astype("<i4"), strict=True):
                digests[person_of[tracklet]].update(
                    f"{frame.time:.3f}".encode() + (frame.signature or b"") + box.tobytes()
                )
        codes: dict[int, str] = {}
        taken: set[str] = set()
        for person, digest in digests.items():
            while (code := _spelt(digest.digest())) in taken:
                digest.update(b"again")
            codes[person] = code
            taken.add(code)
        return codes


def _spelt(digest: bytes) -> str:
    """It begins with a letter, so that it is never taken for a number."""
    return _LETTERS[digest[0] % len(_LETTERS)] + "".join(_SIGNS[byte % len(_SIGNS)] for byte in digest[1:_CODE_LENGTH])
