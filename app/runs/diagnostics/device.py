"""A device that has given up its tuned kernels."""

from __future__ import annotations

from ..training_setup import TrainingSetup
from .findings import Finding, FindingFix


def device_findings(setup: TrainingSetup) -> list[Finding]:
    fix = FindingFix("Switch capture off", {"training": {"capture": False}}) if setup.settings.capture else None
    remedy = "The results are sound. Please report what `gradwire doctor --device cuda` says."
    return [Finding("device", None, "slow", notice, remedy, fix) for notice in setup.backend.notices]
