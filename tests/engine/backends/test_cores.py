"""The number of threads, and the kind of processor, on machines with efficiency cores."""

import os
import sys
from types import SimpleNamespace

import psutil
import pytest

from gradwire.app.studies import pool
from gradwire.engine.backends import cores, default_threads, open_backend
from gradwire.engine.backends.cpu.processor import is_hybrid


def machine(monkeypatch, platform, physical, logical, allowed=None):
    monkeypatch.setattr(cores, "sys", SimpleNamespace(platform=platform, byteorder=sys.byteorder))
    monkeypatch.setattr(os, "cpu_count", lambda: logical)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: physical)
    for module in (cores, pool):
        monkeypatch.setattr(module, "available_threads", lambda: allowed or logical)


def mac(monkeypatch, **levels):
    machine(monkeypatch, "darwin", *[sum(levels.values()) or 8] * 2)
    variables = {"hw.nperflevels": len(levels).to_bytes(4, sys.byteorder)} if levels else {}
    for level, (name, count) in enumerate(levels.items()):
        variables[f"hw.perflevel{level}.name"] = f"{name}\0".encode()
        variables[f"hw.perflevel{level}.logicalcpu"] = count.to_bytes(4, sys.byteorder)
    monkeypatch.setattr(cores, "_sysctl", lambda name: variables.get(name, b""))


@pytest.mark.parametrize(
    ("physical", "logical", "allowed", "threads"),
    [(10, 12, None, 10), (24, 32, None, 24), (24, 32, 4, 4), (8, 16, None, 16), (8, 8, None, 8), (None, 6, None, 6)],
)
def test_a_hybrid_intel_processor_gets_a_thread_for_each_core(monkeypatch, physical, logical, allowed, threads):
    machine(monkeypatch, "linux", physical, logical, allowed)
    assert default_threads() == threads


@pytest.mark.parametrize(
    ("levels", "threads"), [({"Performance": 4, "Efficiency": 6}, 4), ({"Super": 5, "Performance": 10}, 15), ({}, 8)]
)
def test_a_mac_leaves_out_its_efficiency_cores(monkeypatch, levels, threads):
    mac(monkeypatch, **levels)
    assert open_backend("numpy").threads == threads
    assert open_backend("numpy", threads=9).threads == 9


def test_the_workers_of_a_study_use_efficiency_cores_but_one_run_does_not(monkeypatch):
    mac(monkeypatch, Performance=4, Efficiency=6)
    slots = [pool.plan_slots(None, runs, "cpu", None, None) for runs in (1, 99)]
    assert [[slot.threads for slot in some] for some in slots] == [[4], [1] * 10]


@pytest.mark.skipif(sys.platform != "darwin", reason="only macOS has these variables")
def test_system_variables_are_read_on_a_real_mac():
    assert int.from_bytes(cores._sysctl("hw.logicalcpu"), sys.byteorder) == os.cpu_count()
    assert cores._sysctl("hw.absent") == b""


def test_hybrid_processors_are_known_by_their_model():
    x86, arm = "x86_64-pc-windows-msvc", "aarch64-unknown-linux-gnu"
    assert all(is_hybrid(x86, name) for name in ("alderlake", "arrowlake-s"))
    assert not any(is_hybrid(x86, name) for name in ("skylake", "icelake-client", "znver3", "generic"))
    assert all(is_hybrid(arm, name) for name in ("apple-m1", "cortex-a76", "generic"))
    assert not is_hybrid(arm, "neoverse-n2")
