"""The real editor in a process of its own, driven by a script, to be killed."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from support.consoles import OWN_CONSOLE

_HAS_LAUNCHER = os.name == "nt" and sys.prefix != sys.base_prefix
"""A virtual environment's python.exe only starts the real one, and waits for it."""

_DRIVER = """
import os, sys, traceback
from pathlib import Path
Path("editor.pid").write_text(str(os.getpid()))
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication
from gradwire.app.editor import launch
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.editor.shell.window import MainWindow
from support.user import User

def drive(window):
    try:
        exec(sys.argv[1], globals() | {"user": User(window), "window": window})
    except BaseException:
        traceback.print_exc()
        os._exit(3)
    Path("driven").touch()

def show(window):
    del MainWindow.show
    window.show()
    QTimer.singleShot(50, lambda: drive(window))

MainWindow.show = show
os.environ["STALL_AT"] = sys.argv[2]
QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
sys.exit(launch(Path(sys.argv[3]) if sys.argv[3] else None))
"""
_STALLER = """
import os, sys, time

def stall(event, arguments, at=os.environ.get("STALL_AT"), sign=os.path.abspath("stalled")):
    if at and event in ("open", "import") and at in str(arguments[0]):
        os.mkdir(sign)
        while True:
            sum(range(1000))

if os.environ.get("STALL_AT"):
    sys.addaudithook(stall)
"""


def wait(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Still waiting."
        time.sleep(0.02)


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Editor:
    def __init__(self, process):
        self.process, self.started = process, set()

    def _python(self):
        wait(lambda: Path("editor.pid").exists() and Path("editor.pid").read_text())
        return psutil.Process(int(Path("editor.pid").read_text()))

    def descendants(self):
        """Each is remembered, for `survivors`."""
        found = self._python().children(recursive=True)
        self.started.update(found)
        return found

    def count_helpers(self):
        """The Pythons that it has started."""
        return len(self.descendants()) // (2 if _HAS_LAUNCHER else 1)

    def survivors(self):
        return list(filter(_is_alive, self.started))

    def kill(self):
        self.descendants()
        self._python().kill()
        self.process.wait()


@contextmanager
def editor(script, path="", stall_at=""):
    """Once the script is through. A child of the editor that opens or imports `stall_at` spins there for ever."""
    Path("driven").unlink(missing_ok=True)
    Path("editor.pid").unlink(missing_ok=True)
    Path("site").mkdir(exist_ok=True)
    Path("site/sitecustomize.py").write_text(_STALLER)
    paths = [str(Path("site").absolute()), str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    command = [sys.executable, "-P", "-c", _DRIVER, script, stall_at, path]
    started = Editor(subprocess.Popen(command, env=environment, creationflags=OWN_CONSOLE))
    try:
        wait(lambda: Path("driven").exists() or started.process.poll() is not None)
        assert started.process.poll() is None
        yield started
    finally:
        if started.process.poll() is None:
            started.kill()
        for process in started.survivors():
            with suppress(psutil.NoSuchProcess):
                process.kill()
