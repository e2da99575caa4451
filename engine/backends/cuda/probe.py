"""Finding out whether a GPU really works.

CuPy imports without a driver and loads cuBLAS late, and a broken driver can take the process with it. So a child
process tries it first.
"""

from __future__ import annotations

import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

NO_GPU = "-1"
"""The value of CUDA_VISIBLE_DEVICES that hides all GPUs."""

_TIMEOUT_SECONDS = 120


@cache
def probe_gpu() -> tuple[bool, str]:
    """Return whether a GPU is usable, and a sentence that names it or says why not."""
    if find_spec("cupy") is None:
        return False, "CuPy is not installed; for an NVIDIA GPU, install Gradwire's extra cuda12 or cuda13."
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", NO_GPU):
        return False, "CUDA_VISIBLE_DEVICES hides all GPUs from this process."
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.trial"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="locale",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False, f"The GPU did not answer within {_TIMEOUT_SECONDS} seconds. Check its driver."
    last_line = (trial.stdout.strip().splitlines() or [f"it crashed with status {trial.returncode}"])[-1]
    if trial.returncode != 0:
        return (
            False,
            f"CuPy failed a test on the GPU ({last_line}). Check that the NVIDIA driver is compatible with CuPy.",
        )
    return True, f"{last_line} passed a test with CuPy."
