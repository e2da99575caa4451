"""A Program's kernels as one step, which is checked against the reference kernels before it is trusted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backend import Array, Backend, Step
from .blas import Blas

_TOLERANCE = 0.02
"""Relative to an array's norm. TF32 and ReLUs that flip at a rounding error stay well within it; a fault does not."""


@dataclass(frozen=True)
class Launches:
    """One op's kernels. With none, it is left to its reference kernel."""

    faults: list[str]
    """The back end's notices. Once there is one, every op runs its reference kernel."""
    launches: Sequence[Step] | None
    reference: Step
    written: Sequence[Array]

    def __call__(self) -> None:
        for launch in [self.reference] if self.launches is None or self.faults else self.launches:
            launch()


def _norm(values: NDArray[Any]) -> float:
    return float(np.linalg.norm(values.astype(np.float64).reshape(-1)))


def _differs(found: NDArray[Any], expected: NDArray[Any], leeway: float) -> bool:
    """Return whether the error's norm exceeds `leeway`. A reference that overflows proves nothing."""
    return bool(np.isfinite(expected).all()) and not _norm(found - expected) <= leeway


class Replay:
    """Runs a list of ops as one step, as a CUDA graph if `capture` is set.

    The first call compares their effect on the `persistent` arrays with the reference kernels'. `inputs` are the other
    arrays that the steps start from.
    """

    def __init__(
        self,
        backend: Backend,
        steps: Sequence[Launches],
        inputs: Sequence[Array],
        persistent: Sequence[Array],
        blas: Blas,
        *,
        capture: bool,
    ) -> None:
        self._backend, self._steps, self._inputs, self._lasting = backend, steps, inputs, persistent
        self._blas, self._captures = blas, capture
        self._graph: Any = None
        self._is_checked = False

    def __call__(self) -> None:
        if not self._is_checked and not self._backend.notices:
            self._check()
        if self._graph is not None and not self._backend.notices:
            self._graph.launch()
        else:
            self._run()

    def _run(self) -> None:
        for step in self._steps:
            step()

    def _capture(self) -> Any:
        stream, blas = self._backend.xp.cuda.Stream(non_blocking=True), self._blas
        blas.follow(stream.ptr)
        try:
            with stream:
                stream.begin_capture()
                try:
                    self._run()
                finally:
                    graph = stream.end_capture()
        finally:
            blas.follow(0)
        return graph

    def _check(self) -> None:
        """Capture the step, and fall back on the reference if it disagrees. The arrays are restored afterwards."""
        backend = self._backend
        self._is_checked = True
        arrays = [*self._lasting, *self._inputs]
        before = [backend.download(array) for array in arrays]

        def restore() -> None:
            for array, values in zip(arrays, before, strict=True):
                backend.upload(array, values)

        try:
            self._run()  # Kernels compile and load at their first launch, which a capture would not allow.
            if self._captures and all(step.launches is not None for step in self._steps):
                restore()
                self._graph = self._capture()
                self._graph.launch()
            found = [backend.download(array) for array in self._lasting]
            restore()
            fault = "" if self._agrees(found, before) else "gave other results than the reference kernels"
        except MemoryError:
            raise
        except Exception as error:
            fault = f"failed ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
        restore()
        if fault:
            what = "A captured step" if self._captures else "The tuned GPU kernels"
            backend.notices.append(f"{what} {fault}. The slower reference kernels have taken over.")

    def _agrees(self, found: Sequence[NDArray[Any]], before: Sequence[NDArray[Any]]) -> bool:
        """The optimiser's reference starts from the gradients that were found, once those agree: Adam would turn a
        rounding error in a gradient near 0 into a whole step.
        """
        backend, spans = self._backend, [range(one.data.ptr, one.data.ptr + one.nbytes) for one in self._lasting]
        writes = [
            {at for one in step.written for at, span in enumerate(spans) if one.data.ptr in span}
            for step in self._steps
        ]
        end, settled = max((at + 1 for at, own in enumerate(writes) if own), default=0), set[int]().union(*writes)
        for step in self._steps[:end]:
            step.reference()
        expected = {at: backend.download(self._lasting[at]) for at in settled}
        if any(
            _differs(found[at], one, _TOLERANCE * _norm(one) + 1e-4 * one.size**0.5) for at, one in expected.items()
        ):
            return False
        for at in settled:
            backend.upload(self._lasting[at], found[at])
        for step in self._steps[end:]:
            step.reference()
        others = {at: backend.download(array) for at, array in enumerate(self._lasting) if at not in settled}
        return not any(
            _differs(found[at], one, _TOLERANCE * _norm(one - before[at]) + 1e-6 * _norm(one))
            for at, one in others.items()
        )
