"""The interface of every output, and the rules about which files may be written."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import combinations, product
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
    """A file is opened at the first frame, so a run that fails before then leaves an older file as it was."""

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


def check_destinations(outputs: Iterable[Path | None], inputs: Iterable[Path | None], force: bool) -> None:
    """Refuse, before any work is done, outputs that would destroy something or cannot be made."""
    paths = [path for path in outputs if path]
    for path, source in product(paths, filter(None, inputs)):
        if _same_file(path, source):
            raise OutputError(f"{path} is the input {source}, which is never replaced; choose another name")
    for path, other in combinations(paths, 2):
        if _same_file(path, other):
            raise OutputError(f"{path} is named for two outputs")
    for path in paths:
        with writing(path):
            if path.exists() and not force:
                raise OutputError(f"{path} exists; add --force to replace it")
            if not path.parent.is_dir():
                raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
            if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
                raise OutputError(f"cannot write {path}: it is not a file that you may write")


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


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
