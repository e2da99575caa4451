import os
import shutil
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from gradwire.engine.backends import open_backend
from gradwire.engine.backends.cuda import probe_gpu
from gradwire.nodes import home

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:
    # The test processes share the cores, so no thread may spin while it waits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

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


def cuda_modules():
    return [name for name in sys.modules if name.partition(".")[0] in ("cupy", "cuda")]


@pytest.fixture(scope="session", autouse=True)
def gradwire_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADWIRE_HOME", str(tmp_path_factory.mktemp("home")))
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
def cpu():
    return open_backend("cpu", threads=2, kernel_cache=home.kernel_cache())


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
    if request.param == "stand-in":
        return request.getfixturevalue("strict_cupy")
    usable, why = probe_gpu()
    if not usable:
        pytest.skip(f"no GPU: {why}")
    return import_module("cupy")
