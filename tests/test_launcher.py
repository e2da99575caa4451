"""run.py's decisions. Its calls of pip and of the package manager are recorded instead of made."""

import shutil
import sys
import tomllib
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    for name in ("run.py", "pyproject.toml", "constraints.txt", "app/qt_libraries.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    spec = spec_from_file_location("launcher", tmp_path / "run.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.calls = []

    def call(*command):
        module.calls.append(" ".join(map(str, command)))
        if "venv" in command:
            module.PYTHON.parent.mkdir()
            module.PYTHON.touch()
        return 0

    module.call = call
    return module


def test_it_installs_again_only_when_dependencies_change(launcher, capfd):
    assert not launcher.is_installed(False)
    launcher.install(False)
    assert (launcher.is_installed(False), launcher.is_installed(True)) == (True, False)
    launcher.install(True)
    assert (launcher.is_installed(False), launcher.is_installed(True)) == (True, True)
    assert sum("-m venv" in call for call in launcher.calls) == 1

    project = Path("pyproject.toml")
    project.write_text(
        project.read_text(encoding="utf-8").replace("line-length = 120", "line-length = 99"), encoding="utf-8"
    )
    assert launcher.is_installed(True)
    Path("constraints.txt").write_text("numpy==2.3.0\n")
    assert not launcher.is_installed(False)
    assert capfd.readouterr().out == ""


def test_an_interrupted_install_starts_afresh(launcher):
    working = launcher.call

    def interrupted(*command):
        if "install" in command:
            (launcher.VENV / "half-written").touch()
            raise KeyboardInterrupt
        return working(*command)

    launcher.call = interrupted
    with pytest.raises(KeyboardInterrupt):
        launcher.install(False)
    assert not launcher.is_installed(False)
    launcher.call = working
    launcher.install(False)
    assert launcher.is_installed(False)
    assert not (launcher.VENV / "half-written").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Qt brings all that it needs")
@pytest.mark.parametrize("user", [0, 1000])
def test_a_missing_library_is_installed_by_root_and_named_to_others(launcher, monkeypatch, capfd, user):
    launcher.QT.X11 = {"libabsent.so.0": ("libabsent0", "absent")}
    monkeypatch.setattr(launcher.os, "geteuid", lambda: user, raising=False)
    monkeypatch.setattr(launcher.shutil, "which", lambda name: name == "apt-get")
    launcher.provide_qt_libraries()
    command, said = "apt-get install -y --no-install-recommends libabsent0", capfd.readouterr().err
    assert "libabsent.so.0" in said
    assert (any(call.startswith(command) for call in launcher.calls), f"sudo {command}" in said) == (
        user == 0,
        user != 0,
    )


@pytest.mark.parametrize("given", ["", "-m slow", "-q -x --durations=5", "tests/nodes", "--ignore=tests/test_docs.py"])
def test_tests_are_spread_over_the_cores(launcher, given):
    assert launcher.pytest_arguments(given.split()) == [*launcher.PARALLEL, *given.split()]


@pytest.mark.parametrize(
    "given",
    ["-n 0", "-n2", "-p no:xdist", "--pdb", "-xs", "-k spirals", "-m gpu", "tests/test_docs.py", "-q a.py::test[a b]"],
)
def test_they_are_not_if_the_arguments_choose_otherwise_or_name_tests(launcher, given):
    assert launcher.pytest_arguments(given.split(" ", 1)) == given.split(" ", 1)


def test_the_pythons_that_we_claim_are_the_same_everywhere(launcher):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    oldest, *_, newest = (line.rpartition(" ")[2] for line in project["classifiers"] if "Python :: 3." in line)
    assert project["requires-python"] == f">={oldest}"
    assert ".".join(map(str, launcher.NEWEST_PYTHON)) == newest
    assert f"Python {oldest} to {newest}" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_a_failed_install_on_a_newer_python_names_the_newest_that_works(launcher):
    working, launcher.NEWEST_PYTHON = launcher.call, (3, 10)
    launcher.call = lambda *command: "install" in command or working(*command)
    with pytest.raises(SystemExit, match=r"with Python 3\.10"):
        launcher.install(False)
    assert not launcher.is_installed(False)
