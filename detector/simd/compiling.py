"""Decorators that compile a function with Numba on first use."""

import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

from .code_cache import attach_cache

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function`, release the GIL while it runs, and keep the machine code on disk."""
    # Numba names cache files after the function and watches only that function's own source file.
    function.__qualname__ += f"_{_source_digest()}"
    compiled = numba.njit(**_OPTIONS)(function)
    attach_cache(compiled)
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
