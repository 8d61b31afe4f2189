"""Who is to stay visible: by their codes, by their photographs, or as everyone but those in other photographs."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import ChoiceError
from ..face_photo import embedding_in
from ..settings import DetectorSettings

if TYPE_CHECKING:
    from ...detector.tracking.grouping import Grouping

log = logging.getLogger(__name__)


class PeopleChoice:
    """The photographs are read at once, so that a poor one is refused before a long search."""

    def __init__(
        self,
        codes: Collection[str],
        keep_photos: Sequence[Path],
        hide_photos: Sequence[Path],
        settings: DetectorSettings,
    ) -> None:
        self._codes = set(codes)
        self._keep = {photo: embedding_in(photo, settings) for photo in keep_photos}
        self._hide = {photo: embedding_in(photo, settings) for photo in hide_photos}
        self.has_photos = bool(self._keep or self._hide)

    def __bool__(self) -> bool:
        return bool(self._codes) or self.has_photos

    def check_codes(self, known: Collection[str]) -> None:
        if unknown := sorted(self._codes.difference(known)):
            raise ChoiceError(
                f"nobody here has the code {', '.join(unknown)}. A code holds only for the file, span, settings and "
                "release of its review: review again, or save the masks with --tracks and use --from-tracks"
            )

    def visible(self, grouping: "Grouping | None", codes: Mapping[int, Collection[str]]) -> set[str]:
        """The codes of those who stay visible. `codes` gives them for the people of `grouping`."""
        if grouping is None:
            return self._codes

        def codes_of(people: list[int]) -> set[str]:
            return {code for person in people for code in codes.get(person, ())}

        chosen = set(self._codes)
        for photo, embedding in self._keep.items():
            chosen |= (matches := codes_of(grouping.matching(embedding, sure=True)))
            if not matches:
                log.warning("nobody surely matches %s, so nobody is left visible for it", photo)
        others = [codes_of(grouping.surely_not(embedding)) for embedding in self._hide.values()]
        for photo, embedding in self._hide.items():
            if hidden := grouping.matching(embedding):
                if both := chosen & codes_of(hidden):
                    raise ChoiceError(f"{min(both)} is to be kept visible, but matches {photo}, who is to be hidden")
            else:
                # The photograph may be too old or too poor to match, and then the person would pass for someone else.
                log.warning("nobody matches %s, so it is not sure who is someone else, and their masks stay", photo)
                others.append(set())
        return chosen.union(set.intersection(*others) if others else ())
