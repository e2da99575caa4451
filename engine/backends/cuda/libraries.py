"""Loading NVIDIA's libraries, and calling them."""

from __future__ import annotations

import ctypes
from typing import Any


class LibraryError(RuntimeError):
    """Raised when one of NVIDIA's libraries is missing, or a call to it fails."""


class Library:
    """One of NVIDIA's shared libraries, from its wheel or from the system."""

    def __init__(self, name: str) -> None:
        from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

        try:
            self.functions = ctypes.CDLL(load_nvidia_dynamic_lib(name).abs_path)
        except DynamicLibNotFoundError:
            raise LibraryError(f"{name} is not installed") from None

    def call(self, function: str, *arguments: Any) -> None:
        """Call a function that returns a status, and raise LibraryError unless that is 0."""
        if status := getattr(self.functions, function)(*arguments):
            raise LibraryError(f"{function} failed with status {status}")
