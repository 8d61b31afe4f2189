"""The pass over a file that comes before anything is written, and the steps that then render what it found."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ...detector.nn.model_file import SHIPPED, shared_model
from ..errors import ChoiceError, TruncatedError
from ..pipeline import Pipeline
from ..result import Step
from ..settings import DetectorSettings
from ..sources.demo import Demo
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

Runner = Callable[[Pipeline], object]


class MaskPlan(NamedTuple):
    """`visible` holds the codes of those who stay visible. With None, the table's own choice stands."""

    table: MaskTable
    visible: set[str] | None = None

    def steps(self, source: Source) -> list[Step]:
        masks = StoredMasks(self.table, source)
        return [masks] if self.visible is None else [masks, KeepVisible(self.visible)]


def can_be_read_twice(source: Source) -> bool:
    """Not so a URL, whose server would drop the connection that lies idle meanwhile."""
    return isinstance(source, Demo) or bool(source.path and source.path.is_file())


def is_too_large_to_hold(source: Source) -> bool:
    """Whether a second of its frames would take so much memory that it is better to decode them twice."""
    return source.pixels * source.rate > _MOST_PIXELS_A_SECOND


def plan_with_people(
    source: Source, settings: DetectorSettings, wanted: bool, choice: PeopleChoice, run: Runner = Pipeline.run
) -> MaskPlan:
    """`plan_by_search`, with people if they are `wanted` and the model can tell them apart."""
    from ...detector.descriptors import Embedder
    from ...detector.tracker import Tracker

    # In a photograph each face is a person, so its code needs no embedding.
    needed = bool(choice) and not source.still
    people = needed or (wanted and Embedder.STAGE in shared_model(settings.model or SHIPPED))
    arguments: dict[str, Any] = vars(sensitive(settings)) | {"people": people}
    return plan_by_search(source, Tracker(**arguments), people, choice, run)


def plan_by_search(
    source: Source, tracker: "Tracker", people: bool, choice: PeopleChoice | None = None, run: Runner = Pipeline.run
) -> MaskPlan:
    """Search a source, and use it up. `people` says that the tracker tells them apart."""
    search = MaskSearch(source, tracker)
    _first_pass(Pipeline(source, search.steps), run)
    grouping = tracker.regroup() if people else None
    codes = search.name_people(grouping)
    if not choice:
        return MaskPlan(search.table)
    choice.check_codes(codes.values())
    return MaskPlan(search.table, choice.visible(grouping, {person: [code] for person, code in codes.items()}))


def plan_from_table(
    source: Source, table: MaskTable, settings: DetectorSettings, choice: PeopleChoice, run: Runner = Pipeline.run
) -> MaskPlan:
    """Make sure that stored masks fit a source, and use it up."""
    if choice:
        if not (known := table.people()):
            raise ChoiceError(f"{table.name} names no people; write it again with `facesieve anonymize --tracks`")
        choice.check_codes(known)
    probe = FaceProbe(settings, embed=choice.has_photos)
    masks = StoredMasks(table, source, probe)
    if not choice.has_photos:
        _first_pass(Pipeline(source, [masks]), run)
        return MaskPlan(table, choice.visible(None, {}) if choice else None)
    from .stored_people import StoredPeople

    people = StoredPeople(probe, settings)
    _first_pass(Pipeline(source, [masks, people]), run)
    return MaskPlan(table, choice.visible(*people.grouping()))


def _first_pass(pipeline: Pipeline, run: Runner) -> None:
    # The second pass meets the same break, and reports it once all before it is written.
    with suppress(TruncatedError):
        run(pipeline)
