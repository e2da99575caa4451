"""CUDA C compiled by g++.

STRICT_CUPY_ORDER=backwards runs the threads and blocks from last to first.
"""

import ctypes
import hashlib
import os
import re
import subprocess
import tempfile
import threading
from ctypes import c_bool, c_uint, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

from . import _cublas, cuda

_HERE = Path(__file__).parent
_DTYPES = {
    "float": np.float32,
    "int": np.int32,
    "unsigned": np.uint32,
    "unsigned char": np.uint8,
    "unsigned long long": np.uint64,
}
_COMPILER = threading.Lock()


@cache
def _built(source, *options):
    folder = Path(tempfile.gettempdir()) / f"strict-cupy-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    library = folder / f"{hashlib.sha256(source.encode()).hexdigest()[:24]}.so"
    if not library.exists():
        draft = library.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        command = [
            "g++",
            *options,
            "-O1",
            "-shared",
            "-fPIC",
            "-fno-gnu-unique",  # Kernels must not share their shared memory, whose size differs.
            "-pipe",
            "-fno-strict-aliasing",
            "-fcf-protection=none",
            "-fsanitize=alignment",
            "-fsanitize-undefined-trap-on-error",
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


@cache
def runtime():
    library = ctypes.CDLL(_built((_HERE / "runtime.cpp").read_text()), ctypes.RTLD_GLOBAL)
    c_void_p.in_dll(library, "multiply").value = ctypes.cast(_cublas.multiply, c_void_p).value
    library.launch.argtypes = c_void_p, c_void_p, c_uint, c_uint, c_uint, c_bool, c_bool
    return library


@cache
def _loaded(code, name):
    declared, body = re.search(rf"__launch_bounds__\(\d+\) {name}\((.*?)\)(.*)", code, re.S).groups()
    kinds = [parameter.strip().rpartition(" ")[0] for parameter in declared.split(",")]
    given = ", ".join(f"*({kind}*)values[{at}]" for at, kind in enumerate(kinds))
    entry = f'extern "C" void entry(void** values) {{ {name}({given}); }}'
    with _COMPILER:
        runtime()
    code = code.replace('extern "C" __global__ void', "static void")
    # Linking the standard libraries would take most of the time, and the process has loaded them already.
    library = ctypes.CDLL(_built((_HERE / "thread.h").read_text() + code + entry, "-nostdlib"))
    return library.entry, kinds, bool(re.search(r"(row_sum|row_softmax|column_sum|__syncthreads)\(", body))


class RawKernel:
    """Unlike CuPy's, it checks its arguments."""

    def __init__(self, code, name):
        self._code, self._name, self._is_loaded = code, name, False

    def compile(self):
        _loaded(self._code, self._name)

    def __call__(self, grid, block, args):
        cuda.fail_if_asked()
        if not self._is_loaded:
            cuda.refuse_in_capture("loading a kernel")
        (entry, kinds, has_barriers), self._is_loaded = _loaded(self._code, self._name), True
        if not (grid[0] > 0 and 0 < grid[1] < 2**16 and 0 < block[0] <= 1024):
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

        cuda.counts["launches"] += 1

        def work(alive=(frozen, args)):
            if runtime().launch(entry, values.ctypes.data, *grid, block[0], backwards, has_barriers):
                raise RuntimeError("Some threads of a block left while others waited at a barrier")

        cuda.enqueue(work, cuda.state.stream)
