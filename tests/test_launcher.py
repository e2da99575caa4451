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
    for name in ("run.py", "pyproject.toml", "constraints.txt", "app/qt_libraries.py", "app/platforms.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    spec = spec_from_file_location("launcher", tmp_path / "run.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.calls, module.constraints = [], ""

    def call(*command):
        module.calls.append(" ".join(map(str, command)))
        if "--constraint" in command:
            module.constraints = Path(command[command.index("--constraint") + 1]).read_text(encoding="utf-8")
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
    platforms = launcher.PLATFORMS
    assert list(map(platforms.dotted, (platforms.OLDEST_PYTHON, platforms.NEWEST_PYTHON))) == [oldest, newest]
    assert f"Python {oldest} to {newest}" in (ROOT / "README.md").read_text(encoding="utf-8")


def pretend(launcher, *system):
    launcher.PLATFORMS.this_system = lambda: launcher.PLATFORMS.System(*system)


def installs(launcher):
    found = [call for call in launcher.calls if "pip install" in call]
    launcher.calls.clear()
    return found


def fail_to_install(launcher):
    working = launcher.call
    launcher.call = lambda *command: "install" in command or working(*command)
    with pytest.raises(SystemExit) as failure:
        launcher.install(False)
    launcher.call = working
    assert not launcher.is_installed(False)
    return str(failure.value)


@pytest.mark.parametrize(
    ("system", "words", "blames_network"),
    [
        (("Linux", "x86-64", (2, 39), (3, 99)), "Python 3.11 to 3.14", False),
        (("Linux", "x86-64", (2, 17), (3, 11)), "glibc 2.17 on x86-64", False),
        (("Linux", "x86-64", (2, 39), (3, 11)), "pip's reason is above", True),
    ],
)
def test_a_failed_install_names_an_unsupported_platform(launcher, system, words, blames_network):
    pretend(launcher, *system)
    said = fail_to_install(launcher)
    assert words in said and ("network" in said) == blames_network


@pytest.mark.parametrize(("release", "bound"), [(14, "=="), (13, "<=")])
def test_an_older_system_may_take_an_older_qt(launcher, release, bound):
    pretend(launcher, "macOS", "ARM64", (release,), (3, 12))
    launcher.install(False)
    assert installs(launcher)[0].endswith("--editable .")
    assert f"PySide6_Essentials{bound}" in launcher.constraints and "numpy==" in launcher.constraints


def test_where_qt_has_no_wheel_the_commands_are_installed_without_it(launcher, capfd):
    pretend(launcher, "Linux", "ARM64", (2, 28), (3, 11))
    launcher.main(["install"])
    libraries, ourselves = installs(launcher)
    assert "numpy" in libraries and "PySide6" not in libraries and ourselves.endswith("--no-deps --editable .")
    assert "Qt has no wheel for this platform (Linux with glibc 2.28 on ARM64" in capfd.readouterr().err
    assert launcher.is_installed(False)


def test_the_choice_of_a_server_outlasts_updates_and_failures_until_the_editor_is_asked_for(launcher):
    launcher.main(["install", "--no-editor", "cluster"])
    first = [call.partition("constraints.txt")[2] for call in installs(launcher)]
    assert "distributed" in first[0] and "PySide6" not in first[0] and "pyqtgraph" not in first[0]
    Path("constraints.txt").write_text("numpy==2.3.0\n")
    fail_to_install(launcher)
    fail_to_install(launcher)
    launcher.install(False)
    assert [call.partition("constraints.txt")[2] for call in installs(launcher)] == first
    launcher.main(["install"])
    assert installs(launcher)[0].endswith("--editable .[cluster]")


def test_it_can_install_a_copy_into_the_running_python_and_leave_its_versions(launcher):
    launcher.main(["install", "--no-editor", "--no-venv"])
    calls = installs(launcher)
    assert len(calls) == 2 and all(call.startswith(sys.executable) for call in calls)
    assert calls[1].endswith("--no-deps .") and not launcher.constraints and not launcher.VENV.exists()


def test_an_unknown_extra_is_refused(launcher, capfd):
    with pytest.raises(SystemExit):
        launcher.main(["install", "dask"])
    assert "no extra dask. Choose from cuda12" in capfd.readouterr().err and not launcher.calls
