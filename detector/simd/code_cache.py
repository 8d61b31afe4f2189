"""Keeps compiled kernels on disk. This is the one file that leans on Numba's private calls."""

import hashlib
import pickle
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_CHECKSUM_BYTES = 4


def attach_cache(compiled: Any) -> None:
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled._cache = _Cache(compiled.py_func)


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _CheckedFiles(stem, self._impl.locator.get_source_stamp())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first imports all that a compiler needs, SciPy too, which takes longer than everything else."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next run's time
            self._save_overload(sig, data)


class _CheckedFiles:
    """A file for each signature, with a checksum. Numba's own store would run damaged machine code, and crash."""

    def __init__(self, stem: Path, source_stamp: object) -> None:
        self._stem, self._source_stamp = stem, source_stamp

    def load(self, key: object) -> Any:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        pickled = stored[_CHECKSUM_BYTES:]
        if not pickled or stored[:_CHECKSUM_BYTES] != _checksum(pickled):
            return None
        stamp, stored_key, code = pickle.loads(pickled)
        return code if (stamp, stored_key) == (self._source_stamp, key) else None

    def save(self, key: object, code: object) -> None:
        pickled = serialize.dumps((self._source_stamp, key, code))
        unfinished = self._stem.with_name(f"{uuid.uuid4().hex}.tmp")
        try:
            unfinished.write_bytes(_checksum(pickled) + pickled)
            unfinished.replace(self._path(key))
        finally:
            unfinished.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(repr((key, numba.__version__, llvmlite.__version__)).encode()).hexdigest()
        return Path(f"{self._stem}.{digest[:12]}.nbc")


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)
