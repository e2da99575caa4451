"""Choosing a device."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from ..errors import GradwireError
from .backend import Backend, Precision
from .cores import default_threads
from .cuda import CudaBackend, probe_gpu
from .work import Work

Device = Literal["auto", "cpu", "numpy", "cuda"]
DEVICES: tuple[Device, ...] = get_args(Device)


@dataclass(frozen=True)
class DeviceStatus:
    """Whether a device can be used, with a sentence that describes it or says why not."""

    name: Device
    usable: bool
    why: str


def tuned_status() -> DeviceStatus:
    """Probe the device cpu."""
    try:
        from llvmlite.binding import check_jit_execution
    except (ImportError, OSError) as error:
        return DeviceStatus("cpu", False, f"llvmlite does not load ({error}). Reinstall Gradwire.")
    try:
        check_jit_execution()
    except OSError:
        why = (
            "This system denies executable memory, which the compiled kernels need. "
            "Allow it for Python in the security policy, such as SELinux or systemd's MemoryDenyWriteExecute."
        )
        return DeviceStatus("cpu", False, why)
    return DeviceStatus("cpu", True, "Kernels compiled for this processor, in float32.")


def device_statuses() -> list[DeviceStatus]:
    """Probe each device."""
    reference = DeviceStatus("numpy", True, "Reference kernels on NumPy, in float32 or float64.")
    return [tuned_status(), reference, DeviceStatus("cuda", *probe_gpu())]


def open_backend(
    device: str = "auto",
    precision: Precision = "float32",
    threads: int | None = None,
    kernel_cache: Path | None = None,
    *,
    work: Work | None = None,
    tf32: bool = False,
    capture: bool = False,
) -> Backend:
    """Create the back end for a device.

    Args:
        device: One of `DEVICES`. "auto" prefers a GPU, unless the `work` is too small to gain from one.
        precision: The width of floats.
        threads: How many threads to use. None leaves the choice to `default_threads`.
        kernel_cache: The folder in which compiled CPU kernels are kept, if any.
        work: The size of the job, if it is known.
        tf32: Whether the GPU may multiply in TF32.
        capture: Whether the GPU replays each step as a CUDA graph.

    Raises:
        GradwireError: If the device is unknown or cannot be used.
    """
    if device not in DEVICES:
        raise GradwireError(f'There is no device "{device}". Choose one of {", ".join(DEVICES)}.')
    if threads is not None and threads < 1:
        raise GradwireError(f"The number of threads must be 1 or more, not {threads}.")
    threads = threads or default_threads()
    if device == "auto":
        chosen, why = _choose(precision, threads, work)
        backend = open_backend(chosen, precision, threads, kernel_cache, tf32=tf32, capture=capture)
        backend.note = why
        return backend
    if device == "numpy":
        return Backend(precision, threads)
    if device == "cuda":
        usable, why = probe_gpu()
        if not usable:
            raise GradwireError(f"The GPU cannot be used. {why} The device cpu works without one.")
        return CudaBackend(precision, tf32=tf32, capture=capture)
    if precision != "float32":
        raise GradwireError("The device cpu computes in float32 only. Choose the device numpy for float64.")
    if not (status := tuned_status()).usable:
        raise GradwireError(f"{status.why} The device numpy works without them.")
    from .cpu import CpuBackend

    return CpuBackend(threads, kernel_cache)


def _choose(precision: Precision, threads: int, work: Work | None) -> tuple[Device, str]:
    if work is None or work.gains_from_gpu(threads):
        usable, why = probe_gpu()
    else:
        usable, why = False, "A GPU would not be faster for a job of this size."
    if usable:
        return "cuda", why
    if precision != "float32":
        return "numpy", f"{why} The tuned CPU kernels do not support float64."
    tuned = tuned_status()
    return ("cpu", why) if tuned.usable else ("numpy", f"{why} {tuned.why}")
