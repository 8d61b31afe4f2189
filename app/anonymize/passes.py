"""The pass over a file that comes before anything is written, and the steps that then render what it found."""

import gc
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ..errors import ChoiceError, TruncatedError
from ..pipeline import Pipeline
from ..result import Step
from ..settings import DetectorSettings
from ..sources.source import Source
from .choice import PeopleChoice
from .face_probe import FaceProbe
from .keep import KeepVisible
from .mask_table import MaskTable
from .masking import sensitive
from .search import MaskSearch
from .stored_masks import StoredMasks

if TYPE_CHECKING:
    from ...detector.tracker import Tracker

_MOST_PIXELS_A_SECOND = 70_000_000  # a little over 1080p at 30 fps

Opener = Callable[[], Source]
Runner = Callable[[Pipeline], object]


class MaskPlan(NamedTuple):
    """`visible` holds the codes of those who stay visible. With None, the table's own choice stands."""

    table: MaskTable
    visible: set[str] | None = None

    def steps(self, source: Source) -> list[Step]:
        masks = StoredMasks(self.table, source)
        return [masks] if self.visible is None else [masks, KeepVisible(self.visible)]


def is_too_large_to_hold(source: Source) -> bool:
    """Whether a second of its frames would take so much memory that it is better to decode them twice."""
    return source.pixels * source.rate > _MOST_PIXELS_A_SECOND


def plan_with_people(
    reopen: Opener,
    settings: DetectorSettings,
    still: bool,
    wanted: bool,
    choice: PeopleChoice,
    run: Runner = Pipeline.run,
) -> MaskPlan:
    """`plan_by_search`, with people if they are `wanted` and the model can tell them apart."""
    people = bool(choice) or (wanted and settings.can_tell_people_apart())
    return plan_by_search(reopen, sensitive(settings, still).tracker(people=people), people, choice, run)


def plan_by_search(
    reopen: Opener, tracker: "Tracker", people: bool, choice: PeopleChoice | None = None, run: Runner = Pipeline.run
) -> MaskPlan:
    """`people` says that the tracker tells them apart."""
    search = MaskSearch(tracker)
    _first_pass(reopen, search.steps, run)
    grouping = tracker.regroup() if people else None
    tracker.reset()
    codes = search.name_people(grouping)
    if not choice:
        return MaskPlan(search.table)
    choice.check_codes(codes.values())
    return MaskPlan(search.table, choice.visible(grouping, {person: [code] for person, code in codes.items()}))


def plan_from_table(
    reopen: Opener, table: MaskTable, settings: DetectorSettings, choice: PeopleChoice, run: Runner = Pipeline.run
) -> MaskPlan:
    """Make sure that stored masks fit a source."""
    if choice:
        if not (known := table.people()):
            raise ChoiceError(f"{table.name} names no people; write it again with `facesieve anonymize --tracks`")
        choice.check_codes(known)
    probe = FaceProbe(settings, embed=choice.has_photos)
    if not choice.has_photos:
        _first_pass(reopen, lambda source: [StoredMasks(table, source, probe)], run)
        return MaskPlan(table, choice.visible(None, {}) if choice else None)
    from .stored_people import StoredPeople

    people = StoredPeople(probe, settings)
    _first_pass(reopen, lambda source: [StoredMasks(table, source, probe), people], run)
    return MaskPlan(table, choice.visible(*people.grouping()))


def _first_pass(reopen: Opener, steps: Callable[[Source], list[Step]], run: Runner) -> None:
    # The second pass meets the same break, and reports it once all before it is written.
    with reopen() as source, suppress(TruncatedError):
        run(Pipeline(source, steps(source)))
    # A decoder keeps its pictures until it is collected, and the encoder is about to need the room.
    del source
    gc.collect()
