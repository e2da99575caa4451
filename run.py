#!/usr/bin/env python3
"""Run Gradwire from this checkout, installing it into .venv on first use.

python3 run.py [ARGS]              gradwire ARGS
python3 run.py test [PYTEST ARGS]  the tests
python3 run.py install [--help]    only install, with extras or without the editor
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Gradwire needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ".")

import argparse
import hashlib
import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "gradwire-install.json"
UNFINISHED = VENV / "gradwire-install-unfinished"

PLATFORMS = SimpleNamespace(**runpy.run_path(str(ROOT / "app" / "platforms.py")))
QT = SimpleNamespace(**runpy.run_path(str(ROOT / "app" / "qt_libraries.py")))
PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]
# Options that say how to spread the tests, that need the one process, or that pick a few tests.
NOT_PARALLEL = re.compile(
    r"-n.*|--numprocesses.*|--dist.*|--tx.*|(-p)?no:xdist|-[xvq]*s[xvq]*|--capture.*|--pdb|--trace|--co|--collect-only"
    r"|-k.*|--lf|--last-failed|--sw|--stepwise|(-m)?gpu|[^-].*\.py(::.*)?"
)


class Choice(NamedTuple):
    """What is installed besides the commands. Later installs into .venv keep it."""

    editor: bool = True
    extras: tuple[str, ...] = ()


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def call(*command: str | Path) -> int:
    """Standard output belongs to gradwire, so a tool's goes to standard error."""
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2, cwd=ROOT, env=environment).returncode


@contextmanager
def exclusively() -> Iterator[None]:
    """Keep two starts from installing at once. The system frees the lock if we are killed."""
    with (ROOT / ".venv.lock").open("ab") as lock:
        if sys.platform == "win32":
            import msvcrt

            while True:
                try:
                    msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                except OSError:
                    time.sleep(1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def pyproject() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def pins() -> str:
    return (ROOT / "constraints.txt").read_text(encoding="utf-8")


def fingerprint() -> str:
    """Of all that an install depends on. The source is not among it, since the install points to it."""
    project = pyproject()
    parts = [project["project"], project["tool"]["setuptools"], pins(), str(ROOT)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def last_install() -> tuple[str | None, Choice]:
    """The fingerprint and the choice of the last install that was finished."""
    try:
        stamp = json.loads(STAMP.read_text(encoding="utf-8"))
        return stamp["fingerprint"], Choice(stamp["editor"], tuple(stamp["extras"]))
    except (OSError, ValueError, KeyError):
        return None, Choice()


def is_installed(development: bool) -> bool:
    installed, choice = last_install()
    current = installed == fingerprint() and ("dev" in choice.extras or not development)
    return current and PYTHON.exists() and not UNFINISHED.exists()


def pip_install(python: str | Path, choice: Choice, *, in_venv: bool) -> None:
    """Install the libraries and Gradwire, or exit with the cause. Only .venv gets the pins and follows the source."""
    system = PLATFORMS.this_system()
    row = PLATFORMS.platform_of(system)
    project = pyproject()["project"]
    extras = [extra for extra in choice.extras if extra in project["optional-dependencies"]]
    editable = ["--editable"] if in_venv else []
    if choice.editor and (reason := PLATFORMS.why_no_editor(system)):
        say(f"{reason} The commands are installed without it.")
        choice = choice._replace(editor=False)
    if choice.editor:
        steps = [[*editable, f".[{','.join(extras)}]" if extras else "."]]
    else:
        # An extra can add a dependency but not take one away, so pip gets the others by name.
        libraries = PLATFORMS.without_editor(project["dependencies"])
        libraries += [library for extra in extras for library in project["optional-dependencies"][extra]]
        steps = [["--no-warn-conflicts", *libraries], ["--no-deps", *editable, "."]]
    say("Installing Gradwire's dependencies. This takes a minute or two.")
    # Without --only-binary, pip would try to compile the newest release where only an older one has a wheel.
    options = ["--quiet", "--disable-pip-version-check", "--only-binary=:all:"]
    with TemporaryDirectory() as folder:
        if in_venv:
            constraints = Path(folder, "constraints.txt")
            constraints.write_text(PLATFORMS.constraints_for(pins(), row), encoding="utf-8")
            options += ["--constraint", str(constraints)]
        if any(call(python, "-m", "pip", "install", *options, *step) != 0 for step in steps):
            if row is None:
                sys.exit(f"The install failed. {PLATFORMS.why_unsupported(system)}")
            sys.exit(
                "The install failed; pip's reason is above. If it could not connect, check the network and run this "
                "command again."
            )


def install(development: bool, choice: Choice | None = None) -> None:
    choice = choice or last_install()[1]
    if development:
        choice = choice._replace(extras=tuple(sorted({*choice.extras, "dev"})))
    # An install that was cut off can leave packages that pip takes for whole, so it starts afresh.
    sound = PYTHON.exists() and not UNFINISHED.exists() and call(PYTHON, "-c", "import pip") == 0
    if not sound:
        say(f"Making {VENV}")
        stamp = STAMP.read_bytes() if STAMP.exists() else b""
        shutil.rmtree(VENV, ignore_errors=True)
        VENV.mkdir(exist_ok=True)
        STAMP.write_bytes(stamp)  # The choice outlasts any number of failures.
    UNFINISHED.touch()
    if not sound and call(sys.executable, "-m", "venv", VENV) != 0:
        sys.exit("Python could not make a virtual environment. On Debian and Ubuntu, install python3-venv.")
    pip_install(PYTHON, choice, in_venv=True)
    # As pip does for what it copies. Where Python may not keep bytecode, every start would take twice as long.
    call(PYTHON, "-m", "compileall", "-qq", "app", "nodes", "engine", "resources")
    STAMP.write_text(json.dumps({"fingerprint": fingerprint(), **choice._asdict()}), encoding="utf-8")
    UNFINISHED.unlink()


def install_command(arguments: list[str]) -> None:
    known = list(pyproject()["project"]["optional-dependencies"])
    parser = argparse.ArgumentParser("run.py install", description="Install Gradwire into .venv, and start nothing.")
    parser.add_argument("extras", nargs="*", metavar="EXTRA", help=f"any of {', '.join(known)}")
    parser.add_argument("--no-editor", action="store_true", help="leave out Qt, as for a server or a Dask worker")
    parser.add_argument("--no-venv", action="store_true", help="install into the environment of this Python")
    given = parser.parse_intermixed_args(arguments)
    if unknown := [extra for extra in given.extras if extra not in known]:
        parser.error(f"there is no extra {unknown[0]}. Choose from {', '.join(known)}.")
    if given.no_venv:
        pip_install(sys.executable, Choice(not given.no_editor, tuple(given.extras)), in_venv=False)
        say(f"Gradwire is installed in {sys.prefix}.")
        return
    with exclusively():
        extras = tuple(sorted({*last_install()[1].extras, *given.extras}))
        install(False, Choice(not given.no_editor, extras))
    provide_qt_libraries()
    say(f"Gradwire is installed, with its commands in {PYTHON.parent}.")


def provide_qt_libraries() -> None:
    if sys.platform != "linux" or not last_install()[1].editor or PLATFORMS.why_no_editor(PLATFORMS.this_system()):
        return
    missing = QT.missing(QT.ALWAYS | QT.X11 | (QT.WAYLAND if os.environ.get("WAYLAND_DISPLAY") else {}))
    if not any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]")):
        missing |= QT.FONT
    if not missing:
        return
    if QT.is_root() and (commands := QT.install_commands(missing.values())):
        say(f"Installing what the editor needs from the system: {', '.join(missing)}.")
        if [call(*command) for command in commands][-1] == 0:
            return
    say(f"The command line works as it is, but the editor may not. {QT.advice(missing)}")


def pytest_arguments(given: list[str]) -> list[str]:
    return given if any(map(NOT_PARALLEL.fullmatch, given)) else [*PARALLEL, *given]


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["install"]:
        install_command(arguments[1:])
        return
    testing = arguments[:1] == ["test"]
    fresh = not is_installed(testing)
    if fresh:
        with exclusively():
            if not is_installed(testing):
                install(testing)
    if fresh or testing or not arguments or arguments[0] in ("edit", "shortcut") or Path(arguments[0]).suffix:
        provide_qt_libraries()
    if testing:
        os.chdir(ROOT)
    tests = ["pytest", *pytest_arguments(arguments[1:])]
    command = [str(PYTHON), "-P", "-m", *(tests if testing else ["gradwire.app.cli", *arguments])]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C reaches the child too, which keeps a checkpoint.
    sys.exit(subprocess.run(command).returncode)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        say("Stopped. Run the command again to finish installing.")
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Gradwire cannot be set up in {ROOT} ({error}). Put the checkout in a folder that you may write to.")
