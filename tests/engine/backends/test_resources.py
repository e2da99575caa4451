"""The cores and memory that a process may use, and steps that do not fit."""

import math
import re
import sys
from types import SimpleNamespace

import psutil
import pytest

from gradwire.app import api
from gradwire.engine.backends import available_memory, available_threads, open_backend, resources
from gradwire.nodes.storage.size_checks import require_memory


def test_a_container_gets_its_share_of_cores_and_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil.Process, "cpu_affinity", lambda process: range(64), raising=False)
    (own := tmp_path / "pods" / "ours").mkdir(parents=True)
    (membership := tmp_path / "membership").write_text("0::/pods/ours\n")
    (own / "cpu.max").write_text("max 100000\n")
    (own / "memory.max").write_text("max\n")
    assert available_threads(tmp_path, membership) == 64
    assert available_memory(tmp_path, membership) > 10**8
    (own.parent / "cpu.max").write_text("280000 100000\n")
    (own / "memory.max").write_text("5000000\n")
    assert (available_threads(tmp_path, membership), available_memory(tmp_path, membership)) == (3, 5_000_000)


def test_the_memory_is_the_machines_on_every_system(tmp_path):
    assert 10**8 < available_memory(tmp_path, tmp_path / "absent") <= psutil.virtual_memory().total
    with pytest.raises(api.GradwireError, match=r"over half of the [\d,]+ MB of memory"):
        require_memory(psutil.virtual_memory().total, "A table", "Use fewer rows.")


def test_on_windows_an_exported_predictor_does_without_psutil(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "psutil", None)
    assert available_memory(tmp_path, tmp_path / "absent") == math.inf


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_step_too_large_for_the_device_is_refused_with_a_batch_size_that_fits(device, monkeypatch, strict_cupy):
    monkeypatch.setattr(type(open_backend(device)), "capacity", lambda self: 3e6)
    graph = api.new(template="digits")
    with pytest.raises(api.GradwireError, match=r"the device has 3 MB\. A batch size of") as refusal:
        api.train(graph, device=device, settings={"training.batch_size": 1000})
    size = int(re.search(r"batch size of (\d+)", str(refusal.value))[1])
    fitting, double = (
        api.check(graph, settings={"training.batch_size": one})["memory_bytes"] for one in (size, 2 * size)
    )
    assert fitting < 0.75 * 3e6 < double
    with pytest.raises(api.GradwireError, match="No batch size is small enough"):
        api.train(graph, device=device, settings={"conv2d_2.filters": 4000})
