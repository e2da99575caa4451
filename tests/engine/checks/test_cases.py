"""Every op, through the one case table."""

import numpy as np
import pytest

from gradwire.engine.backends import Backend, open_backend
from gradwire.engine.backends.cpu.context import TUNED_KERNELS
from gradwire.engine.backends.cpu.loops import copy
from gradwire.engine.backends.reference import KERNELS
from gradwire.engine.checks import CASES, CaseRun, compare_backends, difference, gradient_error, self_test
from gradwire.engine.checks.runner import FLOAT32_TOLERANCE
from gradwire.engine.graph import Op, ops
from gradwire.nodes.storage import paths

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def named(name):
    return next(case for case in CASES if case.name == name)


def concrete_ops(base=Op):
    for kind in (kind for kind in base.__subclasses__() if kind.__module__.startswith("gradwire.")):
        yield from concrete_ops(kind) if kind.__subclasses__() else [kind]


def test_every_op_has_a_kernel_and_a_case():
    computed = {kind for kind in concrete_ops() if not issubclass(kind, ops.Leaf | ops.Reshape)}
    run = [call.op for case in CASES for call in CaseRun(case).compiled().calls]
    reached = {type(op) for op in run + [inner for op in run if isinstance(op, ops.Group) for inner, _ in op.steps]}
    assert computed == KERNELS.keys()
    assert computed - reached == set()
    assert TUNED_KERNELS.keys() <= computed


@each_case
def test_values_and_gradients_match_pytorch(case, torch):
    from support.torch_ops import run_in_torch

    trial = CaseRun(case)
    leaves = {
        name: torch.tensor(values, requires_grad=name in trial.sources)
        for name, values in (trial.feeds | trial.state).items()
    }
    expected = run_in_torch(trial.graph, trial.batch, leaves)
    if trial.sources:
        expected["loss"].backward()
    expected |= {f"gradient of {name}": leaves[name].grad for name in trial.sources}
    expected |= {name: leaves[name] for name in trial.state}
    found = trial.run(Backend("float64"))
    assert found.keys() == expected.keys()
    assert difference(found, {name: tensor.detach().numpy() for name, tensor in expected.items()}) < 1e-10


@pytest.mark.parametrize("case", [case for case in CASES if CaseRun(case).sources], ids=lambda case: case.name)
def test_gradients_match_finite_differences(case):
    assert gradient_error(CaseRun(case)) < 1e-6


@each_case
@pytest.mark.parametrize(("device", "threads"), [("numpy", 1), ("cpu", 1), ("cpu", 2), ("cpu", 5)])
def test_float32_matches_the_unfused_reference(case, device, threads):
    backend = open_backend(device, threads=threads, kernel_cache=paths.kernel_cache())
    assert compare_backends(CaseRun(case), backend) < FLOAT32_TOLERANCE


@each_case
def test_the_memory_plan_changes_no_bit(case, cpu):
    trial = CaseRun(case)
    for backend in (Backend("float64"), cpu):
        planned, plain = trial.run(backend), trial.run(backend, reuse_memory=False)
        assert all(np.array_equal(planned[name], plain[name]) for name in plain)


def test_the_checks_notice_a_wrong_gradient_rule(monkeypatch):
    monkeypatch.setattr(ops.Affine, "gradient", lambda self, call, upstream: [ops.Affine(self.scale * 1.001)(upstream)])
    assert gradient_error(CaseRun(named("affine"))) > 1e-4


def test_the_self_test_notices_a_wrong_and_a_failing_kernel(monkeypatch, cpu):
    monkeypatch.setitem(TUNED_KERNELS, ops.Softmax, lambda op, site, x, out: copy(site, x, out))
    monkeypatch.setitem(TUNED_KERNELS, ops.MaxPool, lambda *_: 1 / 0)
    failures = self_test(cpu, [named("softmax"), named("max pool 3×3 same"), named("relu")])
    assert failures.keys() == {"softmax", "max pool 3×3 same"}
    assert "ZeroDivisionError" in failures["max pool 3×3 same"]


@pytest.mark.parametrize(
    "name", ["relu", "dense, relu", "convolution with bias, relu", "max pool 3×3 same", "softmax loss"]
)
def test_nan_is_never_swallowed(name, cpu):
    trial = CaseRun(named(name))
    poisoned = trial.feeds[trial.sources[0]].copy()
    poisoned.flat[4] = np.nan
    for backend in (Backend(), cpu):
        assert np.isnan(trial.run(backend, **{trial.sources[0]: poisoned})["result"]).any()
