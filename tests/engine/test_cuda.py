"""The CuPy path. Tests with the `cupy` fixture run on the stand-in and, marked gpu, on the real thing."""

import inspect
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np
import pytest

from gradwire.engine.backends import open_backend
from gradwire.engine.checks import CASES, Trial, compare_backends, self_test
from gradwire.engine.errors import GradwireError
from gradwire.engine.graph import draws


def test_the_case_table_passes(cupy):
    assert self_test(open_backend("cuda"), CASES) == {}
    assert max(compare_backends(Trial(case), open_backend("cuda", "float64")) for case in CASES) < 1e-10


def test_draws_have_the_same_bits_as_on_the_host(cupy):
    key = cupy.zeros(2, np.int32)
    key.set(draws.key_for(3, 4))
    assert np.array_equal(draws.bits(cupy, key, "a", 1000).get(), draws.bits(np, draws.key_for(3, 4), "a", 1000))


def test_auto_takes_a_gpu_that_works(cupy):
    backend = open_backend("auto")
    assert backend.name == "cuda"
    assert "passed a trial" in backend.note


@pytest.mark.parametrize(
    ("fault", "cause"), [("kernel", "no kernel image"), ("product", "came out wrong"), ("crash", "crashed")]
)
def test_a_gpu_that_fails_its_trial_gives_way_to_the_cpu(strict_cupy, monkeypatch, fault, cause):
    monkeypatch.setenv("STRICT_CUPY_FAULT", fault)
    backend = open_backend("auto")
    assert backend.name == "cpu"
    assert cause in backend.note
    assert open_backend("auto", "float64").name == "numpy"
    with pytest.raises(GradwireError, match=cause):
        open_backend("cuda")


@pytest.mark.parametrize(
    "misuse",
    [
        lambda xp, x: x + np.ones(4),
        lambda xp, x: np.ones(4) * x,
        lambda xp, x: np.asarray(x),
        lambda xp, x: xp.exp(np.ones(4)),
        lambda xp, x: xp.matmul(x, np.ones(4)),
        lambda xp, x: xp.concatenate([x, np.ones(4)]),
        lambda xp, x: x.__setitem__(..., np.ones(4)),
        lambda xp, x: xp.maximum(x, 0, where=x > 0),
        lambda xp, x: x.sum(initial=1),
        lambda xp, x: x.set(np.ones(4, np.float32)),
        lambda xp, x: x.set(np.ones(3)),
        lambda xp, x: x[::2].set(np.ones(2)),
    ],
)
def test_what_cupy_refuses_is_refused(cupy, misuse):
    with pytest.raises((TypeError, ValueError, RuntimeError)):
        misuse(cupy, cupy.zeros(4))


def test_the_stand_in_offers_nothing_that_cupy_lacks():
    real = pytest.importorskip("cupy", reason="CuPy is not installed, or does not load", exc_type=ImportError)
    spec = spec_from_file_location("stand_in", Path(__file__).parents[1] / "support/strict_cupy/cupy/__init__.py")
    stand_in = module_from_spec(spec)
    spec.loader.exec_module(stand_in)
    offered = {name: item for name, item in vars(stand_in).items() if inspect.isfunction(item) and name[0] != "_"}
    assert len(offered) > 10
    assert [name for name in vars(stand_in.ndarray) if name[0] != "_" and not hasattr(real.ndarray, name)] == []
    for name, function in offered.items():
        if inspect.isfunction(theirs := getattr(real, name)):
            assert inspect.signature(function).parameters.keys() <= inspect.signature(theirs).parameters.keys()
