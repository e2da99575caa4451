"""A short trial of the GPU, which `probe` runs as a program. Its last line is the card's name, or what went wrong."""

from __future__ import annotations

import sys

import numpy as np

from .backend import CudaBackend


def try_gpu() -> str:
    """Run a kernel of our own and a product through our cuBLAS handle, and return the card's name."""
    backend = CudaBackend()
    values, product = (backend.xp.empty((2, 2), np.float32) for _ in range(2))
    context = backend.context()
    context.views("out = index + 1;", {}, {"out": values})
    context.multiply(values, values, product)
    for launch in context.launches:
        launch()
    if product.get().tolist() != [[7, 10], [15, 22]]:
        raise ArithmeticError("a matrix product gave the wrong result")
    return str(backend.xp.cuda.runtime.getDeviceProperties(0)["name"].decode())


if __name__ == "__main__":
    try:
        print(try_gpu())
    except Exception as error:
        cause = error.__cause__ or error  # A failed import comes wrapped in a page of advice.
        print(f"{type(cause).__name__}:", " ".join(str(cause).split())[:300])
        sys.exit(1)
