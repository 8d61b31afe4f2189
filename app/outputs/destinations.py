"""Which files may be written, and how to write one without losing another."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations, product
from pathlib import Path

from ..errors import OutputError
from .output import writing

# A time that no write gives a file, and that even FAT can store.
_UNWRITTEN = 946_684_800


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
                raise _exists(path)
            if not path.parent.is_dir():
                raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
            if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
                raise OutputError(f"cannot write {path}: it is not a file that you may write")


@contextmanager
def reserved(outputs: Iterable[Path | None], inputs: Iterable[Path | None], force: bool) -> Iterator[None]:
    """`check_destinations`, which also creates each new file, empty, so that no other run can take the same name.

    Those that nothing has written to by the end are removed.
    """
    paths = [path for path in outputs if path]
    check_destinations(paths, inputs, force)
    with ExitStack() as stack:
        for path in paths:
            with writing(path):
                try:
                    path.touch(exist_ok=False)
                except FileExistsError:
                    if force:
                        continue
                    raise _exists(path) from None
                with suppress(OSError):  # not every network drive lets a time be set
                    os.utime(path, (_UNWRITTEN, _UNWRITTEN))
                stack.callback(_remove_if_unwritten, path, path.stat().st_mtime_ns)
        yield


def write_whole(path: Path, content: bytes) -> None:
    """Afterwards the file holds `content` or, if that fails, what it held before."""
    with writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device
            path.write_bytes(content)
            return
        target = path.resolve()
        unfinished = target.with_name(f".facesieve-{uuid.uuid4().hex[:16]}")
        try:
            with unfinished.open("xb") as file:
                with suppress(OSError):  # there is no older file, or the drive has no modes
                    shutil.copymode(target, unfinished)
                file.write(content)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)


def _exists(path: Path) -> OutputError:
    return OutputError(f"{path} exists; add --force to replace it")


def _remove_if_unwritten(path: Path, modified: int) -> None:
    with suppress(OSError):
        if (status := path.stat()).st_mtime_ns == modified and not status.st_size:
            path.unlink()


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
