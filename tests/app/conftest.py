import json
import os
import shutil
import subprocess

import pytest

from gradwire.app.runs.records import RunRecord
from gradwire.app.runs.run_folder import RunFolder
from gradwire.nodes.storage.strict_json import without_nan


@pytest.fixture(autouse=True)
def readable_records(monkeypatch):
    """Whatever a test trains, the record of its run must be one that we would read again."""
    write, faults = RunFolder._write_record, []

    def write_and_judge(folder):
        write(folder)
        faults.append(RunRecord.fault_of(json.loads(json.dumps(without_nan(folder.record)))))

    monkeypatch.setattr(RunFolder, "_write_record", write_and_judge)
    yield
    assert set(faults) <= {None}


@pytest.fixture
def xvfb():
    """A server of our own, and its display. That names the protocol, or a client would go on to try TCP."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    number = 3000 + os.getpid() % 20_000  # Far from those that other servers pick, so none takes it once it is free.
    command = ["Xvfb", f":{number}", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout.readline().strip() == str(number).encode()
            yield server, f"unix/:{number}"
        finally:
            server.terminate()
