"""Kernels: compiled on first use, for one signature, and cached on disk."""

import functools
import inspect
import os
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

from hiforest.forest.arrays import numba_type

# Numba's cache only notices edits to a kernel's own file, not to the steps that it calls.
_SOURCE_DIGEST = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):  # a fork waits for compiling to end, or the child would inherit held locks
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)

# Kernels allocate nothing, so they can do without reference counts, which threads fight over.
_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

# A part of a kernel.
step: Callable[[Callable[..., Any]], Any] = numba.njit(**_OPTIONS | {"no_cpython_wrapper": True})
# A function that kernels call on vectors, and everyone else on arrays.
formula: Callable[[Callable[..., Any]], Any] = register_jitable(**_OPTIONS)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile for the annotated types. Callers must pass exactly those: nothing is checked."""
    compiled: Any = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with _LOCK:
                compiled = compiled or _compile(function)
        return compiled[1](*arguments)

    return call


def _compile(function: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(numba_type(parameter.annotation) for parameter in parameters)
    function.__qualname__ += f"_{_SOURCE_DIGEST:x}"
    try:
        dispatcher = numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # no cache folder is writable
        dispatcher = numba.njit(function, nogil=True, **_OPTIONS)
    # The dispatcher owns the machine code; calling its entry point directly saves microseconds a call.
    return dispatcher, dispatcher.compile(signature)


class _FirstCompilation(event.Listener):
    callback: Callable[[], object] | None = None

    def on_start(self, _: event.Event) -> None:
        callback, self.callback = self.callback, None
        if callback:
            callback()

    def on_end(self, _: event.Event) -> None:
        pass


_LISTENER = _FirstCompilation()
event.register("numba:compile", _LISTENER)


def on_compile(callback: Callable[[], object]) -> None:
    """Call back once, when the next kernel that is not in the cache starts to compile. The last callback wins."""
    _LISTENER.callback = callback
