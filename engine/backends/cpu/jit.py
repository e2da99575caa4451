"""Compiling and caching Numba kernels."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

prange: Callable[[int], range] = numba.prange

# Full fast-math would assume that no NaN occurs, and divergence must show.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def helper(function: Function) -> Function:
    """A function for kernels to call. It cannot allocate, so its array views cost no reference counting."""
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


@helper
def share(count: int, task: int, tasks: int) -> tuple[int, int]:
    """The range of `count` things that falls to a task."""
    return count * task // tasks, count * (task + 1) // tasks


def cache_folder(root: Path | None) -> Path | None:
    """A writable folder for compiled kernels, or None.

    Numba notices a change in a kernel's own file but not in its helpers', so the name is a hash of them all.
    """
    if root is None:
        return None
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    folder = root / hashlib.sha256(sources + numba.__version__.encode()).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


class Kernel:
    """A function `(tasks, ...)` that loops over `prange(tasks)`.

    It is compiled on first use, and for a single task without the thread pool: that takes a fraction of the time,
    and small networks never need the other form.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._function = function
        self._compiled: dict[tuple[bool, tuple[Any, ...]], Callable[..., None]] = {}

    def compiled(self, arguments: tuple[Any, ...], parallel: bool, cache: Path | None) -> Callable[..., None]:
        types = tuple(numba.typeof(argument) for argument in arguments)
        if (parallel, types) not in self._compiled:
            try:
                result = self._compile(types, parallel, cache)
            except Exception:
                if cache is None:
                    raise
                # A damaged cache fails in many ways. It refills at the next start.
                shutil.rmtree(cache, ignore_errors=True)
                result = self._compile(types, parallel, None)
            self._compiled[parallel, types] = result
        return self._compiled[parallel, types]

    def _compile(self, types: tuple[Any, ...], parallel: bool, cache: Path | None) -> Callable[..., None]:
        # Numba's cache goes by a function's name and ignores its options, so each form gets its own name.
        function = FunctionType(self._function.__code__, self._function.__globals__)
        function.__qualname__ = f"{self._function.__name__}_{'parallel' if parallel else 'serial'}"
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache or "")
        try:
            dispatcher = numba.njit(parallel=parallel, cache=cache is not None, no_cfunc_wrapper=True, **_OPTIONS)(
                function
            )
        finally:
            numba.config.CACHE_DIR = previous
        dispatcher.compile(types)
        dispatcher.disable_compile()
        return cast(Callable[..., None], dispatcher)
