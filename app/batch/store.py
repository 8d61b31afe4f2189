"""The output folder, and its record of what was made from what.

Workers write only to a staging folder. A whole output is recorded first and moved into place second, and it counts as
finished only while it matches its record, so a batch may be killed at any moment.
"""

# To build a `Path` for each file adds a tenth to the time of a small photograph.
# ruff: noqa: PTH104, PTH105, PTH110, PTH116, PTH119

import hashlib
import json
import os
import secrets
import shutil
import sqlite3
import stat
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..errors import OutputError, reason
from ..outputs.destinations import check_destinations
from ..outputs.output import writing
from .plan import BOOKKEEPING, FileStamp, Item, Plan
from .summary import CHECK, DONE, FAILED, SKIPPED, SUMMARY, SummaryRow, write_summary
from .worker import StagedOutput

_HASHED = "sha256:"


class _Record(NamedTuple):
    source: str  # the input's path, as `_hashed` gives it; older records hold the path itself
    source_stamp: Sequence[int]
    fingerprint: str
    stamp: Sequence[int]
    frames: int
    tracks: int
    damaged: int
    warnings: Sequence[str] = ()  # older records end before this

    def line(self, item: Item, status: str, seconds: float | None = None, *notes: str) -> SummaryRow:
        damage = [f"damaged packets skipped: {self.damaged}"] if self.damaged else []
        return SummaryRow(
            item.name,
            CHECK if damage or self.warnings else status,
            item.output,
            self.frames,
            self.tracks,
            seconds,
            "; ".join([*damage, *self.warnings, *notes]),
        )


class OutputStore:
    def __init__(self, out: Path, staging: Path, record: sqlite3.Connection, fingerprint: str, force: bool) -> None:
        self.staging = staging
        self._out, self._record, self._fingerprint, self._force = out, record, fingerprint, force
        # Both columns are JSON, which can hold a file name that is not valid Unicode.
        rows = record.execute("SELECT output, receipt FROM receipts")
        self._receipts = {json.loads(output): _Record(*json.loads(receipt)) for output, receipt in rows}
        self._salt = secrets.token_hex(8)
        self._hash_older_paths()

    def settled(self, item: Item, plan: Plan) -> SummaryRow | None:
        """The last word on an item that needs no work, or whose output may not be written."""
        path, receipt = self._path_of(item), self._receipts.get(item.output)
        try:
            status = os.stat(path)
        except OSError:
            return None
        if plan.is_input(status) or stat.S_ISDIR(status.st_mode):
            return SummaryRow(item.name, FAILED, note=f"cannot replace {path}: it is an input or a folder")
        if self._force:
            return None
        if receipt is None or receipt.source != _hashed(item.source, salt=receipt.source.split(":")[1]):
            origin = "was made from another path" if receipt else "was not made by a batch"
            return SummaryRow(item.name, FAILED, note=f"cannot replace {path}, which {origin}, without --force")
        if receipt.fingerprint == self._fingerprint and _unchanged(receipt, item, status):
            return receipt.line(item, SKIPPED)
        return None

    def put(self, outputs: Iterable[tuple[Item, StagedOutput]]) -> Iterator[SummaryRow]:
        ready = []
        for item, output in outputs:
            staged, path = f"{self.staging}{os.sep}{output.staged}", self._path_of(item)
            try:
                notes = self._make_room(item, path)
                source, stamp = _hashed(item.source, self._salt), FileStamp.of(os.stat(staged))
                receipt = _Record(source, item.stamp, self._fingerprint, stamp, *output.report)
            except OSError as error:
                yield _unwritable(item, path, error)
            else:
                ready.append((item, receipt, staged, path, receipt.line(item, DONE, output.seconds, *notes)))

        with writing(self._out / BOOKKEEPING, sqlite3.Error):
            self._save({item.output: receipt for item, receipt, *_ in ready})
        folders = set()
        for item, _, staged, path, line in ready:
            try:
                if (folder := item.output.rpartition("/")[0]) not in folders:
                    (self._out / folder).mkdir(parents=True, exist_ok=True)
                    folders.add(folder)
                os.replace(staged, path)
            except OSError as error:
                line = _unwritable(item, path, error)
            yield line

    def summarise(self, lines: Iterable[SummaryRow]) -> None:
        with writing(self._out / SUMMARY):
            write_summary(self.staging / SUMMARY, lines)
            (self.staging / SUMMARY).replace(self._out / SUMMARY)

    def _save(self, receipts: dict[str, _Record]) -> None:
        rows = [(json.dumps(output), json.dumps(receipt)) for output, receipt in receipts.items()]
        with self._record:
            self._record.executemany("REPLACE INTO receipts VALUES (?, ?)", rows)

    def _hash_older_paths(self) -> None:
        older = {
            output: receipt._replace(source=_hashed(receipt.source, self._salt))
            for output, receipt in self._receipts.items()
            if not receipt.source.startswith(_HASHED)
        }
        if older:
            self._receipts |= older
            self._save(older)
            # The paths would else linger in free pages and in the log.
            self._record.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def _path_of(self, item: Item) -> str:
        return f"{self._out}{os.sep}{item.output}"

    def _make_room(self, item: Item, path: str) -> list[str]:
        """An older output that could not be made again, because it or its input has changed, is set aside."""
        receipt = self._receipts.get(item.output)
        if self._force or not os.path.exists(path) or (receipt and _unchanged(receipt, item, os.stat(path))):
            return []
        spare = next(spare for n in count(1) if not os.path.lexists(spare := f"{path}.{n}.bak"))
        os.rename(path, spare)
        return [f"the earlier output is kept as {os.path.basename(spare)}"]


@contextmanager
def open_store(out: Path, fingerprint: str, force: bool) -> Iterator[OutputStore]:
    """Holds the folder against other batches, and clears away what killed ones left."""
    bookkeeping = out.absolute() / BOOKKEEPING
    with writing(out, sqlite3.Error):
        out.mkdir(parents=True, exist_ok=True)
        if not bookkeeping.exists():
            check_destinations([out / SUMMARY], [], force)
        bookkeeping.mkdir(exist_ok=True)
        record = sqlite3.connect(bookkeeping / "record.sqlite", timeout=0)
    with closing(record):
        with writing(bookkeeping / "record.sqlite", sqlite3.Error):
            _lock(record, out)
            shutil.rmtree(bookkeeping / "partial", ignore_errors=True)
            (staging := bookkeeping / "partial" / uuid.uuid4().hex).mkdir(parents=True)
            store = OutputStore(out, staging, record, fingerprint, force)
        try:
            yield store
        finally:
            shutil.rmtree(bookkeeping / "partial", ignore_errors=True)


def _lock(record: sqlite3.Connection, out: Path) -> None:
    """In exclusive mode, SQLite's log needs no shared memory, and so works on a network drive too."""
    try:
        record.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS receipts (output TEXT PRIMARY KEY, receipt TEXT) WITHOUT ROWID"
        )
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise OutputError(f"another batch is writing to {out}") from None


def _hashed(path: str, salt: str) -> str:
    """The output folder may be published, and a path can name a user or a case."""
    return f"{_HASHED}{salt}:{hashlib.sha256(salt.encode() + os.fsencode(path)).hexdigest()[:32]}"


def _unchanged(receipt: _Record, item: Item, output: os.stat_result) -> bool:
    return FileStamp(*receipt.source_stamp) == item.stamp and FileStamp(*receipt.stamp) == FileStamp.of(output)


def _unwritable(item: Item, path: str, error: OSError) -> SummaryRow:
    return SummaryRow(item.name, FAILED, note=f"cannot write {path}: {reason(error)}")
