"""The tuned CPU kernels against the reference, at any size and on any number of threads."""

import os
import re
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from llvmlite import ir

from gradwire.app.authoring.memory import memory_bytes
from gradwire.engine.backends import open_backend
from gradwire.engine.backends.cpu import codegen, context, gemm, processor, winograd
from gradwire.engine.checks import CASES, Case, CaseRun, compare_backends, self_test
from gradwire.engine.checks.runner import FLOAT32_TOLERANCE
from gradwire.engine.compiler import grouping
from gradwire.engine.graph import BATCH, ops
from gradwire.nodes.storage import paths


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
@pytest.mark.slow
def test_windows_of_any_geometry_match_the_reference(image, size, stride, dilation, padded, channels, batch, threads):
    make = ops.Window.padded if padded else ops.Window
    window = make(size, stride, dilation)
    assume(padded or (window.reach[0] <= image[0] and window.reach[1] <= image[1]))
    backend = open_backend("cpu", threads=threads, kernel_cache=paths.kernel_cache())
    shape = (BATCH, *image, channels)
    builds = [
        lambda trial: ops.Convolve(window)(trial.floats(*shape), trial.floats(*size, channels, 2)),
        lambda trial: ops.MaxPool(make(size, stride))(trial.floats(*shape)),
        lambda trial: ops.AveragePool(make(size, stride))(trial.floats(*shape)),
    ]
    usual, context._WORK_PER_TASK = context._WORK_PER_TASK, 1
    try:
        assert max(compare_backends(CaseRun(Case("", build, batch)), backend) for build in builds) < FLOAT32_TOLERANCE
    finally:
        context._WORK_PER_TASK = usual


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(pairs(30), pairs(3), pairs(3), pairs(20), st.integers(1, 7), st.integers(1, 3))
def test_winograd_matches_the_reference_at_every_edge(image, before, after, channels, batch, threads):
    window = ops.Window((3, 3), before=(before[0] - 1, before[1] - 1), after=(after[0] - 1, after[1] - 1))
    shape = BATCH, image[0] + 2, image[1] + 2, channels[0]
    case = Case("", lambda trial: ops.Convolve(window)(trial.floats(*shape), trial.floats(3, 3, *channels)), batch)
    backend = open_backend("cpu", threads=threads, kernel_cache=paths.kernel_cache())
    with patch.object(winograd, "is_faster", return_value=True) as asked, patch.object(context, "_WORK_PER_TASK", 1):
        assert compare_backends(CaseRun(case), backend) < FLOAT32_TOLERANCE
    assert asked.call_count >= 3


@pytest.mark.parametrize("sizes", [(3, 40), (40, 3), (17, 17)])
@pytest.mark.parametrize("threads", [1, 2])
def test_narrow_products_that_fetch_ahead_match_the_reference(sizes, threads, monkeypatch):
    monkeypatch.setattr(gemm, "_STREAMED", 1)
    case = Case("", lambda trial: ops.Project()(trial.floats(BATCH, sizes[0]), trial.floats(*sizes)), 1201)
    backend = open_backend("cpu", threads=threads, kernel_cache=paths.kernel_cache())
    monkeypatch.setattr(grouping, "_SMALL_MATRIX", 0)  # Each product goes alone.
    with patch.object(gemm, "Prefetch", wraps=gemm.Prefetch) as streams:
        assert compare_backends(CaseRun(case), backend) < FLOAT32_TOLERANCE
    assert streams.call_count >= 2


@settings(max_examples=80, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 40), st.sampled_from([1, 16, 33, 130, 300]), st.integers(1, 200), st.integers(1, 2))
def test_products_of_any_size_match_the_reference(rows, depth, width, threads):
    case = Case("", lambda trial: ops.Project()(trial.floats(BATCH, depth), trial.floats(depth, width)), rows)
    backend = open_backend("cpu", threads=threads, kernel_cache=paths.kernel_cache())
    assert compare_backends(CaseRun(case), backend) < FLOAT32_TOLERANCE


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.sampled_from([1, 7, 64, 383, 384, 1001]), pairs(64), st.integers(1, 5))
@pytest.mark.slow
def test_sibling_products_of_any_size_match_the_reference(rows, sizes, threads):
    def gate(trial):
        x = trial.floats(BATCH, sizes[0])
        return ops.Multiply()(
            *(ops.Add()(ops.Project()(x, trial.floats(*sizes)), trial.floats(sizes[1])) for _ in "ab")
        )

    trial = CaseRun(Case("", gate, rows))
    assert [type(call.op) for call in trial.compiled().calls].count(ops.Siblings) == 2
    with patch.object(context, "_WORK_PER_TASK", 1):
        backend = open_backend("cpu", threads=threads, kernel_cache=paths.kernel_cache())
        assert compare_backends(trial, backend) < FLOAT32_TOLERANCE


@pytest.mark.slow
def test_the_kernels_for_other_processors_match_the_reference_too():
    other = 24 - codegen.LANES
    script = (
        "from gradwire.engine.backends import cpu, open_backend; from gradwire.engine.checks import CASES, self_test\n"
        "print(self_test(open_backend('cpu', threads=2), CASES), cpu.codegen.LANES)"
    )
    environment = os.environ | {"GRADWIRE_LANES": str(other)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == f"{{}} {other}\n", done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("masked_loads", [False, True])
def test_full_and_partial_panels_match_the_reference_with_and_without_masked_loads(masked_loads, monkeypatch, cpu):
    monkeypatch.setattr(processor, "HAS_MASKED_LOADS", masked_loads)
    # So deep a product adds to what it has stored.
    assert self_test(cpu, [case for case in CASES if case.name in ("dense, large and wide", "project, deep")]) == {}


def test_without_masked_loads_only_a_partial_panel_is_read_under_a_mask():
    def loads(masked_loads):
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [codegen.ADDRESS] * 2), "pack")
        code = codegen.Code(function)
        right, panel = (codegen.Pointer(code, argument) for argument in function.args)
        layout = gemm.layout_of(*np.zeros((3, 16, 16), np.float32))
        gemm._pack(code, layout, right, *map(code.number, (0, 16, 0, 16)), panel, gemm.Tiling(16, masked_loads))
        return re.findall(r"load <16 x float>|masked\.load", str(function))

    assert loads(True) == ["masked.load"]
    assert loads(False) == ["load <16 x float>", "masked.load"]


@pytest.mark.slow
def test_the_finer_tasks_of_a_hybrid_processor_match_the_reference(monkeypatch, cpu):
    monkeypatch.setattr(context, "_WORK_PER_TASK", 1)
    monkeypatch.setattr(context, "_TASKS_PER_THREAD", 4)
    assert self_test(cpu, CASES) == {}


def test_tasks_beyond_one_a_thread_come_in_whole_rounds_and_stay_efficient(monkeypatch):
    def tasks(each, threads, *arguments):
        monkeypatch.setattr(context, "_TASKS_PER_THREAD", each)
        return context.KernelContext(None, threads, None).tasks(*arguments)

    assert [tasks(4, 3, 10**9, parts) for parts in (1, 2, 5, 6, 11, 99)] == [1, 2, 3, 6, 9, 12]
    assert [tasks(4, 3, 10**9, 99, finest) for finest in (0, 7)] == [3, 6]
    assert (tasks(4, 3, 200_000, 99), tasks(4, 1, 10**9, 99), tasks(1, 3, 10**9, 99)) == (2, 1, 3)


@pytest.fixture
def workloads(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "benchmarks")
    return import_module("side_gradwire")


@pytest.mark.parametrize(
    "name", ["tiny", "mlp", "cnn", "resnet", "text-cnn", "lstm", "involution", "transformer", "tft"]
)
@pytest.mark.slow
def test_a_tuned_step_takes_the_predicted_memory_and_then_allocates_no_arrays(name, workloads):
    analysis, batches = workloads.lowered(name)
    tracemalloc.start()
    try:
        with workloads.stepping(name, batches[:1], 2) as step:
            step(0)
            arrays = tracemalloc.take_snapshot().filter_traces(
                [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
            )
            tracemalloc.clear_traces()
            step(0)
            peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(trace.size for trace in arrays.traces) == pytest.approx(memory_bytes(analysis), rel=0.1)
    assert peak < 64 * 10 * 4  # The scores of a batch.


def test_every_case_has_tuned_kernels(cpu):
    for case in CASES:
        CaseRun(case).run(cpu)
    assert cpu.declined == set()


def test_threads_that_share_the_pool_get_the_results_that_they_get_alone(monkeypatch):
    monkeypatch.setattr(context, "_WORK_PER_TASK", 1)
    trial = CaseRun(next(case for case in CASES if case.name == "convolution with bias, relu"))

    def results(_):
        return trial.run(open_backend("cpu", threads=4, kernel_cache=paths.kernel_cache()))

    alone = results(None)
    with ThreadPoolExecutor(3) as threads:
        assert all(
            np.array_equal(found[name], alone[name]) for found in threads.map(results, range(60)) for name in alone
        )
