"""STRICT_CUPY_CUDNN=missing acts as if cuDNN were not installed."""

import os
from types import SimpleNamespace

from cupy._native import runtime


class DynamicLibNotFoundError(RuntimeError):
    pass


def load_nvidia_dynamic_lib(libname):
    assert libname in ("cublas", "cudnn")
    if libname == "cudnn" and os.environ.get("STRICT_CUPY_CUDNN") == "missing":
        raise DynamicLibNotFoundError(libname)
    return SimpleNamespace(abs_path=runtime()._name)
