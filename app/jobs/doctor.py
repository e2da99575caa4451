"""Versions, devices, and a self-test of every kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

from ...engine.backends import available_threads, device_statuses, open_backend
from ...engine.checks import CASES, Case, self_test
from ...nodes.library import REGISTRY
from ...nodes.storage import paths
from ..runs.versions import versions


def doctor(
    device: str | None = None,
    *,
    track: Callable[[Iterable[Case], str], Iterable[Case]] = lambda cases, name: cases,
) -> dict[str, Any]:
    """Run the case table on `device`, or on every usable one, against the float64 reference.

    `track` may wrap the cases of each device to show progress.
    """
    statuses = device_statuses()
    chosen = [status.name for status in statuses if status.usable] if device is None else [device]
    devices: dict[str, dict[str, Any]] = {status.name: asdict(status) for status in statuses}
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
        "threads": available_threads(),
        "devices": list(devices.values()),
    }
