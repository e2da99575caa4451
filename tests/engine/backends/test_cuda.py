"""The CuPy path. Tests with the `cupy` fixture run on the stand-in and, marked gpu, on the real thing."""

import ctypes
import inspect
import sys
from collections import defaultdict
from contextlib import suppress
from importlib import metadata
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np
import pytest

from gradwire.app import api
from gradwire.app.runs.training_setup import TrainingSetup
from gradwire.engine.backends import open_backend
from gradwire.engine.backends.cuda import context, convolution, recurrence
from gradwire.engine.backends.cuda.blas import Blas, Product
from gradwire.engine.checks import CASES, Case, CaseRun, compare_backends, self_test
from gradwire.engine.errors import GradwireError
from gradwire.engine.graph import BATCH, ops, random
from support.samples import write_photos


def test_a_sample_of_the_case_table_passes(strict_cupy):
    assert self_test(open_backend("cuda"), CASES[::8]) == {}


@pytest.mark.slow
@pytest.mark.parametrize("order", ["forwards", "backwards"])
def test_the_case_table_passes(cupy, order, monkeypatch):
    monkeypatch.setenv("STRICT_CUPY_ORDER", order)
    assert self_test(backend := open_backend("cuda"), CASES) == {}
    assert backend.declined == {ops.Constants, ops.ResampleGradient}


def test_the_case_table_passes_in_float64(cupy):
    backend = open_backend("cuda", "float64")
    assert max(compare_backends(CaseRun(case), backend) for case in CASES) < 1e-10


def named(*names):
    return [next(case for case in CASES if case.name == name) for name in names]


def containing(word):
    cases = [case for case in CASES if word in case.name]
    assert cases
    return cases


def test_images_that_do_not_fit_the_room_for_patches_go_in_pieces(cupy, monkeypatch):
    monkeypatch.setattr(convolution, "_MAX_UNFOLDED", 3 * 13 * 11 * 9 * 17)
    assert self_test(open_backend("cuda"), named("convolution, large")) == {}


@pytest.mark.parametrize(("offset", "launches"), [(0, 2), (1, 5)], ids=["aligned", "unaligned"])
def test_the_members_of_an_ensemble_share_their_launches(cupy, offset, launches):
    def on_gpu(values):
        array = cupy.zeros(values.size + offset, np.float32)[offset:].reshape(values.shape)
        array.set(values.astype(np.float32))
        return array

    generator, slopes = np.random.default_rng(0), (0.0, 0.1, 0.2, 0.3)
    members = [[generator.normal(size=shape) for shape in ((5, 8), (8, 3), (3,))] for _ in slopes]
    outputs = [on_gpu(np.zeros((5, 3))) for _ in slopes]
    op = ops.Batched(tuple(ops.FusedProject(ops.Project(), slope) for slope in slopes), 3)
    step = open_backend("cuda").bind(op, [on_gpu(values) for member in members for values in member], outputs)
    step()
    assert len(step.launches) == launches
    for (x, matrix, bias), slope, out in zip(members, slopes, outputs, strict=True):
        np.testing.assert_allclose(out.get(), np.maximum(y := x @ matrix + bias, slope * y), atol=1e-5)


def test_cells_that_are_too_wide_for_one_kernel_go_step_by_step(cupy, monkeypatch):
    monkeypatch.setattr(recurrence, "_MAX_UNITS_IN_REGISTERS", 0)
    assert self_test(open_backend("cuda"), containing("backwards over lengths")) == {}


@pytest.mark.parametrize(
    ("op", "shapes", "batch"),
    [
        (ops.Project(), [(BATCH, 512), (512, 256)], 256),
        (ops.Convolve(ops.Window.padded((3, 3))), [(BATCH, 16, 16, 64), (3, 3, 64, 64)], 8),
    ],
    ids=["product", "convolution"],
)
def test_tf32_rounds_products_and_little_else(cupy, op, shapes, batch):
    trial = CaseRun(Case("", lambda trial: op(*(trial.floats(*shape) for shape in shapes)), batch))
    exact, rounded = (compare_backends(trial, open_backend("cuda", tf32=tf32)) for tf32 in (False, True))
    assert exact < 2e-5 < rounded < 5e-3


def test_a_missing_barrier_shows_in_one_of_the_orders(strict_cupy, monkeypatch):
    broken = context.prelude().replace("= own;\n    __syncthreads();", "= own;")
    monkeypatch.setattr(context, "prelude", lambda: broken)
    trial = CaseRun(Case("", lambda trial: ops.Softmax()(trial.floats(BATCH, 2000))))
    assert compare_backends(trial, open_backend("cuda")) > 0.01


@pytest.mark.slow
def test_every_kernel_compiles_under_nvrtc(strict_cupy, monkeypatch):
    try:
        (library,) = (one for one in metadata.files("nvidia-cuda-nvrtc-cu12") if one.name == "libnvrtc.so.12")
    except metadata.PackageNotFoundError:
        pytest.skip("nvidia-cuda-nvrtc-cu12 is not installed")
    nvrtc, kernels = ctypes.CDLL(str(library.locate())), defaultdict(set)

    class Collected:
        def __init__(self, source, name):
            definitions, _, kernel = source.partition(context.prelude())
            kernels[definitions].add(kernel)

        def __call__(self, *launch):
            pass

        compile = __call__

    monkeypatch.setattr(strict_cupy, "RawKernel", Collected)
    monkeypatch.setattr(Blas, "_multiply", lambda *given: None)
    backend = open_backend("cuda")
    for case in CASES:
        with suppress(IndexError):  # With no kernel run, a reference kernel may meet anything.
            CaseRun(case).run(backend)
    # The starters' ensembles and augmentations are fused into kernels of their own.
    for data, settings in (("sample:penguins", {"target": "species"}), (write_photos(), {})):
        TrainingSetup.of(api.new(data=data, settings=settings), "cuda").loop().stepper.program(4)

    def complaints(source):
        program, log = ctypes.c_void_p(), ctypes.create_string_buffer(2**20)
        assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None) == 0
        failed = nvrtc.nvrtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(b"-arch=compute_75", b"-w"))
        nvrtc.nvrtcGetProgramLog(program, log)
        return log.value.decode() if failed else ""

    assert sum(map(len, kernels.values())) > 100
    for definitions, some in kernels.items():
        renamed = [one.replace(" run(", f" run{at}(") for at, one in enumerate(some)]
        assert complaints(definitions + context.prelude() + "".join(renamed)) == ""
    wrong = renamed[0].replace("{", "{ float x = INFINITY;", 1)
    assert "INFINITY" in complaints(definitions + context.prelude() + wrong)


@pytest.mark.parametrize("misuse", ["allocates", "reads", "reduces", "multiplies"])
def test_the_stand_in_refuses_what_a_capture_refuses(strict_cupy, misuse, monkeypatch):
    x, stream = strict_cupy.zeros((2, 2), np.float32), strict_cupy.cuda.Stream()
    (product,) = Blas(strict_cupy).products(Product(x, x, strict_cupy.zeros((2, 2), np.float32)))
    product()
    monkeypatch.setattr(strict_cupy.cuda, "get_current_stream", lambda: strict_cupy.cuda.Stream(null=True))
    with stream:
        stream.begin_capture()
        with pytest.raises(RuntimeError):
            {"allocates": lambda: strict_cupy.empty(3), "reads": x.get, "reduces": x.sum, "multiplies": product}[
                misuse
            ]()
        stream.end_capture()


def test_the_stand_in_checks_leading_dimensions(strict_cupy, monkeypatch):
    monkeypatch.setattr("gradwire.engine.backends.cuda.blas._form", lambda view: (False, view.shape[-2]))
    assert "status 7" in self_test(open_backend("cuda"), named("project, deep"))["project, deep"]


def test_draws_have_the_same_bits_as_on_the_host(cupy):
    key = cupy.zeros(2, np.int32)
    key.set(random.key_for(3, 4))
    assert np.array_equal(random.bits(cupy, key, "a", 1000).get(), random.bits(np, random.key_for(3, 4), "a", 1000))


def test_auto_takes_a_gpu_that_works(cupy):
    backend = open_backend("auto")
    assert backend.name == "cuda"
    assert "passed a test" in backend.note


@pytest.mark.parametrize(
    ("fault", "cause"), [("kernel", "no kernel image"), ("product", "gave the wrong result"), ("crash", "crashed")]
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


def test_the_stand_in_offers_nothing_that_cupy_lacks(monkeypatch):
    real = pytest.importorskip("cupy", reason="CuPy is not installed, or does not load", exc_type=ImportError)
    spec = spec_from_file_location("stand_in", Path(__file__).parents[2] / "support/strict_cupy/cupy/__init__.py")
    stand_in = module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "stand_in", stand_in)
    spec.loader.exec_module(stand_in)
    for name in ("Stream", "Event", "Graph"):
        assert all(
            hasattr(getattr(real.cuda, name), one) for one in vars(getattr(stand_in.cuda, name)) if one[0] != "_"
        )
    assert all(hasattr(real.cuda.runtime, name) for name in vars(stand_in.cuda.runtime))
    for module in ("driver", "memory"):
        assert all(hasattr(getattr(real.cuda, module), name) for name in vars(getattr(stand_in.cuda, module)))
    assert hasattr(real.cuda.MemoryPointer, "copy_from_host_async")
    offered = {name: item for name, item in vars(stand_in).items() if inspect.isfunction(item) and name[0] != "_"}
    assert len(offered) > 10
    assert [name for name in vars(stand_in.ndarray) if name[0] != "_" and not hasattr(real.ndarray, name)] == []
    for name, function in offered.items():
        if inspect.isfunction(theirs := getattr(real, name)):
            assert inspect.signature(function).parameters.keys() <= inspect.signature(theirs).parameters.keys()
