import gc
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from gradwire.engine.backends import open_backend
from gradwire.engine.backends.cuda import probe_gpu
from gradwire.nodes.storage import paths
from support.encoders import cache_tiny_encoder

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
_HUB_CACHE = tempfile.TemporaryDirectory(prefix="gradwire-hub-")
# No test downloads weights or finds the user's, but for those that ask for `own_hub`. Workers inherit the first values.
_NO_HUB = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": _HUB_CACHE.name}
for _name, _value in _NO_HUB.items():
    os.environ.setdefault(f"OWN_{_name}", os.environ.get(_name, ""))
    os.environ[_name] = _value
# A kernel is compiled once for all test processes and runs, whatever their home folders are.
os.environ["GRADWIRE_KERNEL_CACHE"] = str(Path(__file__).parents[1] / "build" / "kernels")
# Test processes that run side by side share the cores, so no library's thread may spin while it waits.
_NO_SPINNING = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENBLAS_THREAD_TIMEOUT": "4",
    "OMP_NUM_THREADS": "1",
    "OMP_WAIT_POLICY": "PASSIVE",
}
_MODULE_COUNT = pytest.StashKey[int]()

collect_ignore = []

STRICT_CUPY = Path(__file__).parent / "support" / "strict_cupy"
STAND_IN = {}
"""Its modules, between the tests that use them."""


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """A GPU server may lack Qt or its system libraries, and pytest-qt would import it before any test."""
    if config.option.markexpr == "gpu" or not find_spec("PySide6"):
        config.pluginmanager.set_blocked("pytest-qt")
        collect_ignore.append("app/editor")


def pytest_configure(config):
    if not config.option.markexpr and config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.option.markexpr = "not slow"
    if getattr(config.option, "numprocesses", None):
        # The libraries read these as they load, so the workers must start with them.
        for name, value in _NO_SPINNING.items():
            os.environ.setdefault(name, value)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collecting the tests makes a great many objects and little garbage."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Hide the collected tests and each large library from the garbage collector, which every window's test runs."""
    if len(sys.modules) > item.config.stash.get(_MODULE_COUNT, 0) + 50:
        item.config.stash[_MODULE_COUNT] = len(sys.modules)
        gc.collect()
        gc.freeze()


def cuda_modules():
    return [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cuda")]


@pytest.fixture(scope="session", autouse=True)
def gradwire_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADWIRE_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def tiny_default_encoder():
    """In the tests' own cache, a tiny random model stands where the default text encoder would be downloaded to."""
    with _HUB_CACHE as cache:
        cache_tiny_encoder(Path(cache))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch", reason="PyTorch is not installed, so there is nothing to compare against")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the full data sets are not in ../shared/data")
    return folder


@pytest.fixture
def own_hub():
    """The environment for a process that may use Hugging Face as the user does."""
    environment = os.environ | {name: os.environ[f"OWN_{name}"] for name in _NO_HUB}
    return {name: value for name, value in environment.items() if value or name not in _NO_HUB}


@pytest.fixture
def published(own_hub):
    """Gives the file of a ResNet's published weights, which is then in the cache of `own_hub`."""

    def fetch(kind):
        script = f"from gradwire.nodes.data.pretrained.hub import fetch; print(fetch('timm/{kind}.a1_in1k'))"
        fetched = subprocess.run([sys.executable, "-c", script], env=own_hub, capture_output=True, text=True)
        if "cannot be reached" in fetched.stderr:
            pytest.skip("the published weights are not in the cache, and Hugging Face cannot be reached")
        assert fetched.returncode == 0, fetched.stderr
        return fetched.stdout.strip()

    return fetch


@pytest.fixture
def cpu():
    return open_backend("cpu", threads=2, kernel_cache=paths.kernel_cache())


@pytest.fixture
def strict_cupy(monkeypatch):
    """Makes `import cupy` give the stand-in, here and in child processes."""
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the stand-in for CuPy needs Linux and g++")
    monkeypatch.syspath_prepend(STRICT_CUPY)
    monkeypatch.setenv("PYTHONPATH", str(STRICT_CUPY), prepend=os.pathsep)
    for name in cuda_modules():
        monkeypatch.delitem(sys.modules, name)
    sys.modules.update(STAND_IN)
    probe_gpu.cache_clear()
    yield (cupy := import_module("cupy"))
    cupy.cuda.finish()
    STAND_IN.update({name: sys.modules.pop(name) for name in cuda_modules()})
    probe_gpu.cache_clear()


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def cupy(request):
    return request.getfixturevalue("strict_cupy" if request.param == "stand-in" else "real_cupy")


@pytest.fixture
def real_cupy():
    usable, why = probe_gpu()
    if not usable:
        pytest.skip(f"no GPU: {why}")
    return import_module("cupy")
