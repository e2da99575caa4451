"""A device that has given up its tuned kernels."""

from __future__ import annotations

from ..training_setup import Rig
from .findings import Finding, Fix


def of_device(rig: Rig) -> list[Finding]:
    fix = Fix("Switch capture off", {"training": {"capture": False}}) if rig.settings.capture else None
    remedy = "The results are sound. Please report what `gradwire doctor --device cuda` says."
    return [Finding("device", None, "slow", notice, remedy, fix) for notice in rig.backend.notices]
