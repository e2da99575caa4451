import subprocess
import sys
import tracemalloc

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gradwire.app import api
from gradwire.engine.backends import open_backend
from gradwire.engine.backends.cpu import site
from gradwire.engine.backends.cpu.jit import cache_folder
from gradwire.engine.checks import Case, Trial, compare_backends
from gradwire.engine.checks.trial import FLOAT32_TOLERANCE
from gradwire.engine.graph import BATCH, ops
from gradwire.engine.training import StateStore, TrainingStep
from gradwire.nodes import home
from gradwire.nodes.data import describe, prepare
from gradwire.nodes.lowering import analyze, assemble


def pairs(most):
    return st.tuples(st.integers(1, most), st.integers(1, most))


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    pairs(9),
    pairs(4),
    pairs(3),
    pairs(3),
    st.booleans(),
    st.sampled_from([1, 3, 17]),
    st.integers(1, 5),
    st.integers(1, 3),
)
def test_windows_of_any_geometry_match_the_reference(image, size, stride, dilation, padded, channels, batch, threads):
    make = ops.Window.padded if padded else ops.Window
    window = make(size, stride, dilation)
    assume(padded or (window.reach[0] <= image[0] and window.reach[1] <= image[1]))
    backend = open_backend("cpu", threads=threads, kernel_cache=home.kernel_cache())
    shape = (BATCH, *image, channels)
    builds = [
        lambda trial: ops.Convolve(window)(trial.floats(*shape), trial.floats(*size, channels, 2)),
        lambda trial: ops.MaxPool(make(size, stride))(trial.floats(*shape)),
        lambda trial: ops.AveragePool(make(size, stride))(trial.floats(*shape)),
    ]
    usual, site._WORK_A_TASK = site._WORK_A_TASK, 1
    try:
        assert max(compare_backends(Trial(Case("", build, batch)), backend) for build in builds) < FLOAT32_TOLERANCE
    finally:
        site._WORK_A_TASK = usual


def test_a_tuned_step_allocates_no_arrays(cpu):
    analysis = analyze(api.new(template="fashion-cnn"), describe)
    step = TrainingStep(assemble(analysis).graph, analysis.training.recipe(), StateStore(cpu))
    batch = prepare(analysis.source).train.take(np.arange(64))
    with cpu.running():
        step.run(64, batch)
        tracemalloc.start()
        step.run(64, batch)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 64 * 10 * 4  # The smallest activation of this network.


SELF_TEST = """
import sys, pathlib
from gradwire.engine.backends import open_backend
from gradwire.engine.checks import CASES, self_test
print(self_test(open_backend("cpu", kernel_cache=pathlib.Path(sys.argv[1])), CASES[:1]))
"""


def test_a_damaged_kernel_cache_is_survived(tmp_path):
    def run():
        return subprocess.run([sys.executable, "-c", SELF_TEST, tmp_path], capture_output=True, text=True).stdout

    assert run() == "{}\n"
    indices = list(tmp_path.rglob("*.nbi"))
    assert indices
    for index in indices:
        index.write_bytes(b"")
    assert run() == "{}\n"


def test_an_unusable_cache_folder_means_no_cache(tmp_path):
    (tmp_path / "file").touch()
    assert cache_folder(tmp_path / "file" / "kernels") is None
