from types import SimpleNamespace

from cupy._native import runtime


class DynamicLibNotFoundError(RuntimeError):
    pass


def load_nvidia_dynamic_lib(libname):
    assert libname == "cublas"
    return SimpleNamespace(abs_path=runtime()._name)
