"""The interface of every output."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Protocol, Self, TypeVar

from ..errors import OutputError, reason
from ..result import Result
from ..sources.sound import SoundPacket
from ..sources.source import Span

Kind = TypeVar("Kind")


class SourceInfo(Protocol):
    """What an output may know of its source. Frames and sound reach it only through the pipeline."""

    name: str
    path: Path | None
    span: Span
    rate: Fraction
    time_base: Fraction

    @property
    def live(self) -> bool: ...

    @property
    def still(self) -> bool: ...


class Output(ABC):
    """A file is written from the first frame, so a run that fails before then leaves an older file as it was."""

    wants_sound = False

    @abstractmethod
    def write(self, result: Result) -> None: ...

    def end(self, finished: bool, sound: Sequence[SoundPacket]) -> None:  # noqa: B027
        """Told before `close`: whether the source ran to its end, and the sound that follows the last frame's start."""

    @abstractmethod
    def close(self) -> None:
        """Leave what has been written complete and readable, however the run ended."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def by_ending(path: Path, kinds: Mapping[str, Kind], what: str) -> Kind:
    if path.suffix.lower() not in kinds:
        raise OutputError(f"cannot write {what} as {path}; choose an ending from {', '.join(kinds)}")
    return kinds[path.suffix.lower()]


@contextmanager
def writing(name: Path | str, also: type[Exception] = OSError) -> Iterator[None]:
    """Turns the system's errors, and a library's, into one line about `name`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, also) as error:
        raise OutputError(f"cannot write {name}: {reason(error)}") from None
