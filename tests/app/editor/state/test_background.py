"""Work on other threads when the program ends."""

import subprocess
import sys
from pathlib import Path

import pytest

_QUITS_AT_WORK = """
import threading, time
from pathlib import Path
from PySide6.QtCore import QCoreApplication
from gradwire.app.editor.state.background import Background
from gradwire.nodes.runtime.progress import report_progress

def read():
    try:
        while True:
            report_progress("Reading")
            begun.set()
            time.sleep(0.5)
    finally:
        Path("ended").touch()

application, begun = QCoreApplication(), threading.Event()
background = Background(application)
background.submit("table", read, print)
begun.wait()
background.stop()
"""


@pytest.mark.slow
def test_python_shuts_down_only_once_a_cancelled_job_has_ended():
    subprocess.run([sys.executable, "-c", _QUITS_AT_WORK], check=True, timeout=60)
    assert Path("ended").exists()
