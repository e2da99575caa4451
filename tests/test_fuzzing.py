"""Whatever a reader is given, it succeeds or refuses in a sentence. It never crashes, hangs or runs a file's code.

To go further, `FUZZ_SEEDS=1000:6000 pytest tests/test_fuzzing.py -m slow -k tables` runs other seeds.
"""

import json
import os

import pytest

from support.capped import capped_server, needs_caps
from support.fuzzing import data_files, faulty, graph_files, records
from support.fuzzing.judging import campaign
from support.fuzzing.originals import write_originals

pytestmark = needs_caps

COUNTS = {
    graph_files.graphs: (15, 200),
    graph_files.layers: (15, 200),
    graph_files.models: (50, 200),
    graph_files.expressions: (20, 300),
    data_files.idx_files: (12, 150),
    data_files.numpy_files: (12, 150),
    data_files.tables: (12, 150),
    data_files.onnx_models: (100, 1500),
    records.runs: (0, 80),
    records.studies: (30, 300),
    records.bundles: (0, 150),
    graph_files.editor: (0, 60),
}
"""The inputs of the default run, and of the slow one."""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    originals = str(tmp_path_factory.mktemp("originals"))
    with capped_server() as call, pytest.MonkeyPatch.context() as patch:
        patch.chdir(originals)
        made = call(write_originals, originals, seconds=300)
        assert made.status == 0, made.errors

        def run(fuzzer, first, count):
            ending = call(campaign, fuzzer.__module__, fuzzer.__name__, originals, first, count, seconds=300 + count)
            assert ending.status == 0, f"It died at: {ending.output[-30:]} {ending.errors[-2000:]}"
            return json.loads(ending.output.splitlines()[-1])

        yield run


def runs_of_each():
    for fuzzer, (few, many) in COUNTS.items():
        yield from [pytest.param(fuzzer, 0, few, id=fuzzer.__name__)] * bool(few)
        first, end = map(int, os.environ.get("FUZZ_SEEDS", f"{few}:{few + many}").split(":"))
        yield pytest.param(fuzzer, first, end - first, id=f"{fuzzer.__name__}, long", marks=pytest.mark.slow)


@pytest.mark.parametrize(("fuzzer", "first", "count"), list(runs_of_each()))
@pytest.mark.slow
def test_a_spoiled_file_is_used_or_refused_in_a_sentence(run, fuzzer, first, count):
    if fuzzer is graph_files.editor:
        pytest.importorskip("PySide6.QtWidgets")
    found = run(fuzzer, first, count)
    assert found["faults"] == {}
    # Otherwise the inputs would say nothing of what lies behind the first check, or of the checks.
    assert min(found["outcomes"].get(outcome, 0) for outcome in ("accepted", "refused")) >= count / 10


@pytest.mark.parametrize(
    ("reader", "words"),
    [
        (faulty.reader_that_evaluates, "ran code"),
        (faulty.reader_that_unpickles, "ran code"),
        (faulty.reader_that_crashes, "KeyError"),
        (faulty.reader_that_mumbles, "No sentence"),
        (faulty.reader_that_hangs, "Hang"),
    ],
)
def test_the_fuzzer_notices_a_faulty_reader(run, reader, words):
    assert words in json.dumps(run(reader, 0, 1)["faults"])
