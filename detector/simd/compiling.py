"""Decorators that compile a function with Numba on first use."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):
    """Numba's own cache first imports all that a compiler needs, SciPy too, which takes longer than everything else."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function`, release the GIL while it runs, and keep the machine code on disk."""
    # Numba names cache files after the function and watches only that function's own source file.
    function.__qualname__ += f"_{_source_digest()}"
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile in each process
        compiled._cache = _Cache(function)
    return cast(Callable[..., Any], compiled)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper that only kernels call. It counts no references, and so cannot make or return an array."""
    compiler = numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, _nrt=False)
    return cast(Callable[..., Any], compiler(function))


@functools.cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]


class _CompileNotice(event.Listener):
    """Explains the pause, once. Numba sends no event for code that it finds in the cache."""

    given = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.given and compilation.data["dispatcher"].py_func.__module__.startswith("facesieve"):
            self.given = True
            logging.getLogger("facesieve").info("Compiling for this processor; later runs start at once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
