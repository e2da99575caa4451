"""The real editor in a process of its own, driven by a script, to be killed."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

_DRIVER = """
import os, sys, traceback
from pathlib import Path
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


def _status(pid):
    """Its parent, and when it started. None if it has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if fields[0] == "Z" else (int(fields[1]), fields[19])


class Editor:
    def __init__(self, process):
        self.process, self.started = process, {}

    def descendants(self):
        """On Linux. Each is remembered, for `survivors`."""
        known = {int(one.name): status for one in Path("/proc").glob("[0-9]*") if (status := _status(one.name))}
        found = [self.process.pid]
        for parent in found:
            found += [pid for pid, status in known.items() if status[0] == parent]
        self.started |= {pid: known[pid][1] for pid in found[1:]}
        return found[1:]

    def survivors(self):
        return [pid for pid, start in self.started.items() if (status := _status(pid)) and status[1] == start]

    def kill(self):
        self.descendants()
        self.process.kill()
        self.process.wait()


@contextmanager
def editor(script, path="", stall_at=""):
    """Once the script is through. A child of the editor that opens or imports `stall_at` spins there for ever."""
    Path("driven").unlink(missing_ok=True)
    Path("site").mkdir(exist_ok=True)
    Path("site/sitecustomize.py").write_text(_STALLER)
    paths = [str(Path("site").absolute()), str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    started = Editor(subprocess.Popen([sys.executable, "-P", "-c", _DRIVER, script, stall_at, path], env=environment))
    try:
        wait(lambda: Path("driven").exists() or started.process.poll() is not None)
        assert started.process.poll() is None
        yield started
    finally:
        if started.process.poll() is None:
            started.kill()
        for pid in started.survivors():
            os.kill(pid, signal.SIGKILL)
