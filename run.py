#!/usr/bin/env python3
"""Run Gradwire from this checkout, installing it into .venv on first use.

python3 run.py [ARGS]              gradwire ARGS
python3 run.py test [PYTEST ARGS]  the tests
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Gradwire needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ".")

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
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "gradwire-install.json"
UNFINISHED = VENV / "gradwire-install-unfinished"

NEWEST_PYTHON = (3, 14)
QT = SimpleNamespace(**runpy.run_path(str(ROOT / "app" / "qt_libraries.py")))
PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]
# Options that say how to spread the tests, that need the one process, or that pick a few tests.
NOT_PARALLEL = re.compile(
    r"-n.*|--numprocesses.*|--dist.*|--tx.*|(-p)?no:xdist|-[xvq]*s[xvq]*|--capture.*|--pdb|--trace|--co|--collect-only"
    r"|-k.*|--lf|--last-failed|--sw|--stepwise|(-m)?gpu|[^-].*\.py(::.*)?"
)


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


def fingerprint() -> str:
    """Of all that an install depends on. The source is not among it, since the install points to it."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    versions = (ROOT / "constraints.txt").read_text(encoding="utf-8")
    parts = [project["project"], project["tool"]["setuptools"], versions, str(ROOT)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def is_installed(development: bool) -> bool:
    try:
        stamp = json.loads(STAMP.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False
    current = stamp["fingerprint"] == fingerprint() and (stamp["development"] or not development)
    return current and PYTHON.exists() and not UNFINISHED.exists()


def install(development: bool) -> None:
    # An install that was cut off can leave packages that pip takes for whole, so it starts afresh.
    sound = PYTHON.exists() and not UNFINISHED.exists() and call(PYTHON, "-c", "import pip") == 0
    if not sound:
        say(f"Making {VENV}")
        shutil.rmtree(VENV, ignore_errors=True)
    VENV.mkdir(exist_ok=True)
    UNFINISHED.touch()
    if not sound and call(sys.executable, "-m", "venv", VENV) != 0:
        sys.exit("Python could not make a virtual environment. On Debian and Ubuntu, install python3-venv.")
    say("Installing Gradwire's dependencies. This takes a minute or two.")
    STAMP.unlink(missing_ok=True)
    target = ".[dev]" if development else "."
    options = "--quiet", "--disable-pip-version-check", "--constraint", "constraints.txt"
    if call(PYTHON, "-m", "pip", "install", *options, "--editable", target) != 0:
        remedy = "Check the network, and run this command again."
        if sys.version_info[:2] > NEWEST_PYTHON:
            newest = ".".join(map(str, NEWEST_PYTHON))
            remedy += f" If a library is not made for this Python yet, run it with Python {newest}."
        sys.exit(f"The install failed; pip's reason is above. {remedy}")
    # As pip does for what it copies. Where Python may not keep bytecode, every start would take twice as long.
    call(PYTHON, "-m", "compileall", "-qq", "app", "nodes", "engine", "resources")
    STAMP.write_text(json.dumps({"fingerprint": fingerprint(), "development": development}), encoding="utf-8")
    UNFINISHED.unlink()


def provide_qt_libraries() -> None:
    if sys.platform != "linux":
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
    testing = arguments[:1] == ["test"]
    fresh = not is_installed(testing)
    if fresh:
        with exclusively():
            if not is_installed(testing):
                install(testing)
    if fresh or testing or not arguments or arguments[0] == "edit" or Path(arguments[0]).suffix:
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
