import json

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
