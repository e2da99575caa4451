"""Compiling, caching and launching Numba kernels.

A kernel is a function `(task, tasks, ...)` that does one task's share. It is compiled once, behind a C entry point
that reads its arguments from a block of memory. One launcher spreads any such entry over the threads, so no kernel
pays for Numba's slow compilation of parallel loops.
"""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba

from ..backend import Step
from .native import call_entry, pack, unpacker

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fast-math would assume that no NaN occurs, and divergence must show. Without Numba's runtime a kernel cannot
# allocate, and its array views cost no reference counting.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}


def helper(function: Function) -> Function:
    """A function for kernels to call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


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
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parents[1] / "graph" / "draws.py"]
    folder = (
        root / hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + numba.__version__.encode()).hexdigest()[:16]
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


def _compile(decorate: Callable[..., Any], template: Any, name: str, folder: Path | None, **names: Any) -> Any:
    """Compile a copy of `template` that sees further global `names`. Numba's cache knows it by `name`."""
    function = FunctionType(template.__code__, template.__globals__ | names)
    function.__qualname__ = name
    if folder is not None:
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            return decorate(cache=True)(function)
        except Exception:
            # A damaged cache fails in many ways, and refills at the next start. Other faults come again below.
            shutil.rmtree(folder, ignore_errors=True)
        finally:
            numba.config.CACHE_DIR = previous
    return decorate(cache=False)(function)


def _launch(entry: int, tasks: int, arguments: int) -> None:
    for task in numba.prange(tasks):
        call_entry(entry, task, tasks, arguments)


@cache
def _launcher(parallel: bool, folder: Path | None) -> Any:
    decorate = partial(numba.njit, "void(intp, intp, intp)", parallel=parallel, nogil=True)
    return _compile(decorate, _launch, "parallel" if parallel else "serial", folder)


_body: Any = None
_unpack: Any = None


def _entry(task: int, tasks: int, arguments: int) -> None:
    """The template of every entry point. Each copy sees its own `_body` and `_unpack`."""
    _body(task, tasks, *_unpack(arguments))


class Kernel:
    def __init__(self, function: Callable[..., None]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}{function.__name__}"
        self._body = helper(function)
        self._entries: dict[tuple[Any, ...], Any] = {}

    def bind(self, tasks: int, arguments: tuple[Any, ...], folder: Path | None) -> Step:
        """Compiles on first use. The code depends on the arguments' types alone, never on their shapes."""
        types = tuple(numba.typeof(argument) for argument in arguments)
        if types not in self._entries:
            name = f"{self._name}_{hashlib.sha256(repr(types).encode()).hexdigest()[:8]}"
            decorate = partial(numba.cfunc, "void(intp, intp, intp)", **_OPTIONS)
            self._entries[types] = _compile(decorate, _entry, name, folder, _body=self._body, _unpack=unpacker(types))
        block = pack(arguments)
        step = partial(_launcher(tasks > 1, folder), self._entries[types].address, tasks, block.ctypes.data)
        vars(step)["keeps_alive"] = block, arguments
        return step
