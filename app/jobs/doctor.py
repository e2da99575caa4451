"""Versions, devices, and a self-test of every kernel."""

from collections.abc import Callable, Iterable
from typing import NotRequired, TypedDict

from ...engine.backends import default_threads, device_statuses, open_backend
from ...engine.checks import CASES, Case, self_test
from ...nodes.library import REGISTRY
from ...nodes.storage import paths
from ..runs.versions import versions
from .runner import job


class SelfTest(TypedDict):
    """How many cases a device ran, and what went wrong in those that failed."""

    cases: int
    failures: dict[str, str]


class DeviceSummary(TypedDict):
    """Whether a device can be used, and why."""

    name: str
    usable: bool
    why: str
    self_test: NotRequired[SelfTest]


class DoctorResult(TypedDict):
    """What `doctor` returns."""

    versions: dict[str, str]
    notices: list[str]
    threads: int
    devices: list[DeviceSummary]


@job("Testing")
def doctor(
    device: str | None = None,
    *,
    track: Callable[[Iterable[Case], str], Iterable[Case]] = lambda cases, name: cases,
) -> DoctorResult:
    """Report versions and devices, and test every kernel against the float64 reference.

    Args:
        device: The one device to test: "cpu", "cuda" or "numpy". By default, every usable one.
        track: A function that wraps a device's test cases, to show progress. It gets the cases and the device's name.

    Returns:
        The `versions` of Python and the libraries, `notices` about plug-ins that failed to load, the number of
        `threads`, and the `devices`. A device that fails its `self_test` is not `usable`.

    Example:
        >>> [device["name"] for device in api.doctor("numpy")["devices"] if "self_test" in device]
        ['numpy']
    """
    statuses = device_statuses()
    chosen = [status.name for status in statuses if status.usable] if device is None else [device]
    devices: dict[str, DeviceSummary] = {
        status.name: {"name": status.name, "usable": status.usable, "why": status.why} for status in statuses
    }
    for name in chosen:
        if name in devices and not devices[name]["usable"]:
            continue
        backend = open_backend(name, kernel_cache=paths.kernel_cache())
        failures = self_test(backend, track(CASES, backend.name))
        devices[backend.name]["self_test"] = {"cases": len(CASES), "failures": failures}
        if failures:
            why = (
                f"{len(failures)} of {len(CASES)} self-test cases failed. "
                "Reinstall Gradwire, or train on another device."
            )
            devices[backend.name] |= {"usable": False, "why": why}
    return {
        "versions": versions(),
        "notices": REGISTRY.faults(),
        "threads": default_threads(),
        "devices": list(devices.values()),
    }
