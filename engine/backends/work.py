"""Estimating whether a job is done sooner on a GPU."""

from __future__ import annotations

from dataclasses import dataclass

_FLOPS_OF_A_THREAD, _FLOPS_OF_A_GPU = 30e9, 2e12
"""Each second, as networks reach them on a recent core and on a modest card."""
_GPU_STEP_SECONDS = 150e-6
"""What launching even the smallest step costs."""
_GPU_START_SECONDS = 6.0
"""For trying the GPU, loading its libraries and checking its kernels."""


@dataclass(frozen=True)
class Work:
    """The size of a job: how many `steps` it has, and the floating-point operations in each."""

    flops: float
    steps: int

    def gains_from_gpu(self, threads: int) -> bool:
        """Return whether a GPU would finish before this many threads.

        Nothing is timed, so the same job always gets the same device, and with it the same results.
        """
        on_cpu = self.steps * self.flops / (threads * _FLOPS_OF_A_THREAD)
        on_gpu = _GPU_START_SECONDS + self.steps * (_GPU_STEP_SECONDS + self.flops / _FLOPS_OF_A_GPU)
        return on_gpu < on_cpu
