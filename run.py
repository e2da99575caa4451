#!/usr/bin/env python3
"""Run Gradwire from this checkout, installing it into .venv on first use.

python3 run.py [ARGS]              gradwire ARGS
python3 run.py test [PYTEST ARGS]  the tests
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Gradwire needs Python 3.11 or newer, and this is " + sys.version.split()[0] + ".")

import ctypes
import hashlib
import json
import os
import shutil
import signal
import subprocess
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "gradwire-install.json"
UNFINISHED = VENV / "gradwire-install-unfinished"

# What Qt loads, and the packages that hold it on Debian and on Fedora.
QT_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
}
FONT_PACKAGES = ("fonts-dejavu-core", "dejavu-sans-fonts")


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def call(*command: str | Path) -> int:
    """Standard output belongs to gradwire, so a tool's goes to standard error."""
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2, cwd=ROOT, env=environment).returncode


@contextmanager
def exclusively() -> Iterator[None]:
    """Keep two starts from installing at once. The system frees the lock if we are killed."""
    with (ROOT / ".venv.lock").open("a") as lock:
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
    parts = [project["project"], project["tool"]["setuptools"], (ROOT / "constraints.txt").read_text(), str(ROOT)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def is_installed(development: bool) -> bool:
    try:
        stamp = json.loads(STAMP.read_text())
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
        sys.exit("The install failed; pip's reason is above. Check the network, and run this command again.")
    STAMP.write_text(json.dumps({"fingerprint": fingerprint(), "development": development}))
    UNFINISHED.unlink()


def missing_for_qt() -> dict[str, tuple[str, str]]:
    missing = {}
    for library, packages in QT_LIBRARIES.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing[library] = packages
    if not any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]")):
        missing["a font"] = FONT_PACKAGES
    return missing


def provide_qt_libraries() -> None:
    missing = missing_for_qt() if sys.platform == "linux" else {}
    if not missing:
        return
    say(f"The editor needs system libraries that are missing: {', '.join(missing)}.")
    debian, fedora = zip(*missing.values(), strict=True)
    if shutil.which("apt-get"):
        commands = [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "--no-install-recommends", *debian]]
    elif shutil.which("dnf"):
        commands = [["dnf", "install", "-y", *fedora]]
    else:
        say("Install them with your package manager. The command line works without them.")
        return
    is_root = os.geteuid() == 0
    if is_root:
        say("Installing them.")
        if [call(*command) for command in commands][-1] == 0:
            return
    say("To install them, run:\n  " + " && ".join("sudo " * (not is_root) + " ".join(line) for line in commands))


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
    tests = ["pytest", *(arguments[1:] or ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"])]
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
