"""The machine code of kernels on disk, which any number of processes share with no lock.

A file is written under another name and then renamed, and is read whole. So it may be deleted at any moment, and
whoever misses it compiles the kernel again.
"""

from __future__ import annotations

import hashlib
import os
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
from llvmlite import binding

from . import processor
from .codegen import LANES

MAX_BYTES = 64 * 2**20
KEPT_SECONDS = 30 * 24 * 3600

_VERSION_DIGITS, _DIGEST_BYTES = 16, 32


@cache
def _version() -> str:
    """Hash all that the machine code depends on, but for the kernel's own name."""
    here = Path(__file__).parent
    sources = [
        *sorted(here.glob("*.py")),
        here.parent / "reference" / "activations.py",
        here.parents[1] / "graph" / "random.py",
    ]
    compiler = llvmlite.__version__, binding.llvm_version_info
    target = processor.TRIPLE, processor.NAME, sorted(processor.FEATURES), LANES
    described = b"".join(map(Path.read_bytes, sources)) + repr((compiler, target)).encode()
    return hashlib.sha256(described).hexdigest()[:_VERSION_DIGITS]


def _digest(name: str, code: bytes) -> bytes:
    return hashlib.sha256(f"{_version()} {name} ".encode() + code).digest()


def cached(root: Path | None, name: str, make: Callable[[], bytes]) -> bytes:
    """Read a kernel's machine code from the cache in `root`, or make it and try to store it there.

    A file starts with a hash of the version, the name and the code, since running any other code would crash.
    """
    if root is None:
        return make()
    file = root / _version() / f"{name}.code"
    with suppress(OSError):
        content = file.read_bytes()
        digest, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if digest == _digest(name, code):
            with suppress(OSError):
                os.utime(file)  # It is in use, and must not expire.
            return code
    code = make()
    _prune_once(root)
    _store(file, _digest(name, code) + code)
    return code


def _store(file: Path, content: bytes) -> None:
    draft = file.with_suffix(f".{uuid.uuid4().hex[:8]}.draft")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(file)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def _own_files(root: Path) -> list[tuple[float, int, Path]]:
    """List every version's files with their times and sizes. A user may have chosen a folder that holds others too."""
    found = []
    with suppress(OSError):
        for file in root.glob("[0-9a-f]" * _VERSION_DIGITS + "/*"):
            if file.suffix in (".code", ".draft"):
                with suppress(OSError):
                    status = file.lstat()
                    found.append((status.st_mtime, status.st_size, file))
    return found


def prune(root: Path) -> None:
    """Delete the kernels that have long been unused, and then the least recently used beyond the size limit."""
    total, expiry = 0, time.time() - KEPT_SECONDS
    for used, size, file in sorted(_own_files(root), reverse=True):
        total += size
        if used < expiry or total > MAX_BYTES:
            with suppress(OSError):
                file.unlink()
                file.parent.rmdir()  # It fails unless that was the last file.


_prune_once = cache(prune)
"""A process that adds nothing to the cache spends no time on listing it."""
