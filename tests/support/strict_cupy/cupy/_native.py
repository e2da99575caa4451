"""CUDA C compiled by g++, and a cuBLAS that checks its arguments.

STRICT_CUPY_ORDER=backwards runs the threads and blocks from last to first.
"""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
from ctypes import c_bool, c_float, c_int, c_longlong, c_uint, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

from . import cuda

_HERE = Path(__file__).parent
_DTYPES = {"float": np.float32, "int": np.int32, "unsigned": np.uint32}
_INVALID_VALUE, _FAILED = 7, 13


@cache
def _built(source):
    folder = Path(tempfile.gettempdir()) / f"strict-cupy-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    library = folder / f"{hashlib.sha256(source.encode()).hexdigest()[:24]}.so"
    if not library.exists():
        draft = library.with_suffix(f".{os.getpid()}")
        command = [
            "g++",
            "-O1",
            "-shared",
            "-fPIC",
            "-fvisibility-inlines-hidden",
            "-pipe",
            "-x",
            "c++",
            "-",
            "-o",
            draft,
        ]
        compiled = subprocess.run(command, input=source, capture_output=True, text=True)
        if compiled.returncode:
            raise RuntimeError(compiled.stderr)
        draft.replace(library)
    return str(library)


class _Handle(ctypes.Structure):
    _fields_ = ("stream", c_void_p), ("workspace", c_void_p), ("math", c_int)


def _matrices(address, rows, columns, leading, hop, count):
    size = (count - 1) * hop + (columns - 1) * leading + rows
    flat = np.frombuffer((c_float * size).from_address(address), np.float32)
    return np.lib.stride_tricks.as_strided(flat, (count, rows, columns), (4 * hop, 4, 4 * leading))


_MATRIX = c_void_p, c_int, c_longlong


@ctypes.CFUNCTYPE(c_int, ctypes.POINTER(_Handle), *[c_int] * 5, c_float, *_MATRIX, *_MATRIX, c_float, *_MATRIX, c_int)
def _multiply(handle, turn_a, turn_b, m, n, k, alpha, a, lda, hop_a, b, ldb, hop_b, beta, c, ldc, hop_c, count):
    shapes = (k, m) if turn_a else (m, k), (n, k) if turn_b else (k, n), (m, n)
    if {turn_a, turn_b} - {0, 1} or any(
        leading < rows for leading, (rows, _) in zip((lda, ldb, ldc), shapes, strict=True)
    ):
        return _INVALID_VALUE
    if count > 1 and not hop_c:
        return _INVALID_VALUE
    kept_bits = np.uint32(0xFFFFE000 if handle.contents.math == 3 else 0xFFFFFFFF)

    def work():
        left, right = _matrices(a, *shapes[0], lda, hop_a, count), _matrices(b, *shapes[1], ldb, hop_b, count)
        left, right = ((one.view(np.uint32) & kept_bits).view(np.float32) for one in (left, right))
        out = _matrices(c, m, n, ldc, hop_c, count)
        with np.errstate(all="ignore"):
            product = alpha * ((left.swapaxes(1, 2) if turn_a else left) @ (right.swapaxes(1, 2) if turn_b else right))
            out[...] = product + beta * out if beta else product

    try:
        if not handle.contents.workspace:
            cuda.refuse_in_capture("cuBLAS would allocate a workspace")
        cuda.enqueue(work, handle.contents.stream or 0)
    except RuntimeError:
        return _FAILED
    return 0


@cache
def runtime():
    library = ctypes.CDLL(_built((_HERE / "runtime.cpp").read_text()), ctypes.RTLD_GLOBAL)
    c_void_p.in_dll(library, "multiply").value = ctypes.cast(_multiply, c_void_p).value
    library.launch.argtypes = c_void_p, c_void_p, c_uint, c_uint, c_bool, c_bool
    return library


@cache
def _loaded(code, name):
    declared, body = re.search(rf"__global__ void {name}\((.*?)\)(.*)", code, re.S).groups()
    kinds = [parameter.split()[0] for parameter in declared.split(",")]
    given = ", ".join(f"*({kind}*)values[{at}]" for at, kind in enumerate(kinds))
    entry = f'extern "C" void entry(void** values) {{ {name}({given}); }}'
    runtime()
    code = code.replace(f'extern "C" __global__ void {name}', f"static void {name}")
    library = ctypes.CDLL(_built((_HERE / "thread.h").read_text() + code + entry))
    return library.entry, kinds, bool(re.search("block_[a-z]+\\(|__syncthreads", body))


class RawKernel:
    """Unlike CuPy's, it checks its arguments."""

    def __init__(self, code, name):
        self._code, self._name, self._is_loaded = code, name, False

    def __call__(self, grid, block, args):
        if not self._is_loaded:
            cuda.refuse_in_capture("loading a kernel")
        (entry, kinds, has_barriers), self._is_loaded = _loaded(self._code, self._name), True
        if not (grid[0] > 0 and 0 < block[0] <= 1024):
            raise RuntimeError("CUDA_ERROR_INVALID_VALUE: no such grid")
        frozen = []
        for kind, given in zip(kinds, args, strict=True):
            if (
                isinstance(given, np.ndarray)
                or given.dtype != _DTYPES[kind.rstrip("*")]
                or kind.endswith("*") == isinstance(given, np.generic)
            ):
                raise TypeError(f"A kernel takes {kind}, and was given {given!r}")
            frozen.append(np.array(np.uint64(given.data.ptr) if kind.endswith("*") else given))
        values = np.array([one.ctypes.data for one in frozen], np.uint64)
        backwards = os.environ.get("STRICT_CUPY_ORDER") == "backwards"

        def work(alive=(frozen, args)):
            if runtime().launch(entry, values.ctypes.data, grid[0], block[0], backwards, has_barriers):
                raise RuntimeError("Some threads of a block left while others waited at a barrier")

        cuda.enqueue(work, cuda.state.stream)
