"""Where the system denies executable memory, the reference kernels take over."""

import json
import subprocess
import sys

import pytest

from gradwire.app import api

pytestmark = pytest.mark.slow

UNSUPPORTED = 77
# 65 is PR_SET_MDWE, and 1 forbids memory to become executable. It cannot be undone, so it needs a process of its own.
DENIED = f"""
import ctypes, json, sys
if ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (65, 1, 0, 0, 0))):
    sys.exit({UNSUPPORTED})
from gradwire.app import api
trained = api.train("net.gradwire", epochs=1)
try:
    api.train("net.gradwire", epochs=1, device="cpu")
except api.GradwireError as error:
    refusal = str(error)
print(json.dumps([trained["device"], trained["device_note"], refusal, api.doctor("cpu")["devices"][0]]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's memory-deny-write-execute")
def test_training_falls_back_to_numpy_and_doctor_says_why():
    api.save_graph(api.new(template="spirals"), "net.gradwire")
    done = subprocess.run([sys.executable, "-P", "-c", DENIED], capture_output=True, text=True)
    if done.returncode == UNSUPPORTED:
        pytest.skip("memory-deny-write-execute needs Linux 6.3")
    assert done.returncode == 0, done.stderr
    device, note, refusal, status = json.loads(done.stdout)
    assert (device, status["name"], status["usable"]) == ("numpy", "cpu", False)
    assert all("denies executable memory" in text for text in (note, refusal, status["why"]))
    assert "The device numpy works" in refusal


def test_a_run_that_began_on_the_compiled_kernels_resumes_without_them(monkeypatch):
    def deny():
        raise PermissionError

    api.save_graph(api.new(template="spirals"), "net.gradwire")
    first = api.train("net.gradwire", epochs=1, device="cpu")
    monkeypatch.setattr("llvmlite.binding.check_jit_execution", deny)
    resumed = api.train("net.gradwire", resume=first["run"], epochs=2)
    assert "denies executable memory" in resumed["device_note"] and resumed["steps"] == 2 * first["steps"]
