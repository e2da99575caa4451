"""Finding out whether a GPU really works.

CuPy imports without a driver and loads cuBLAS late, and a broken driver can take the process with it. So a child
process allocates, runs a kernel and multiplies matrices.
"""

from __future__ import annotations

import subprocess
import sys
from functools import cache
from importlib.util import find_spec

_TIMEOUT_SECONDS = 120

_TRIAL = """
import sys
try:
    import cupy
    values = cupy.arange(4, dtype="float32").reshape(2, 2) + 1
    if cupy.matmul(values, values).get().tolist() != [[7, 10], [15, 22]]:
        raise ArithmeticError("a matrix product came out wrong")
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())
except Exception as error:
    cause = error.__cause__ or error  # A failed import comes wrapped in a page of advice.
    print(type(cause).__name__ + ":", " ".join(str(cause).split())[:300])
    sys.exit(1)
"""


@cache
def probe_gpu() -> tuple[bool, str]:
    """Return whether a GPU is usable, and a sentence that names it or says why not."""
    if find_spec("cupy") is None:
        return False, "CuPy is not installed; for an NVIDIA GPU, install Gradwire's extra cuda12 or cuda13."
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-c", _TRIAL],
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
        return False, f"CuPy failed a trial on the GPU ({last_line}). Check that the NVIDIA driver suits CuPy."
    return True, f"{last_line} passed a trial through CuPy."
