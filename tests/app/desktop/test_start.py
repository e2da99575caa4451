"""The editor as a desktop starts it, in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gradwire.app import api

pytestmark = pytest.mark.slow

WATCHED = """
import json, sys
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QMessageBox
from gradwire.app.desktop.start import main

seen = {"dialogs": [], "windows": []}
QMessageBox.exec = lambda box: seen["dialogs"].append(box.text())

def look(application):
    for file in json.loads(sys.stdin.read()):
        QApplication.sendEvent(application, QFileOpenEvent(file))
    application.processEvents()
    seen["windows"] = sorted(one.document.name for one in application.topLevelWidgets() if hasattr(one, "document"))
    return 0

QApplication.exec = look
seen["status"] = main(sys.argv[1:])
print(json.dumps(seen))
"""


def start(*files, sent=(), before=""):
    command, events = [sys.executable, "-P", "-c", before + WATCHED, *files], json.dumps(list(sent)).encode()
    environment = os.environ | {"GRADWIRE_HOME": str(Path("home").absolute())}
    done = subprocess.run(command, input=events, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_files_from_the_command_line_and_from_macos_each_get_a_window_and_a_bad_one_a_dialog():
    for name in ("première", "from Finder"):
        api.new(f"{name}.gradwire", template="spirals")
    Path("cut.gradwire").write_text("{", encoding="utf-8")
    sent = [str(Path("from Finder.gradwire").absolute()), sys.executable]
    seen = start("cut.gradwire", "première.gradwire", sent=sent)
    assert (seen["status"], seen["windows"]) == (0, ["from Finder", "première"])
    assert len(seen["dialogs"]) == 1 and "cut.gradwire" in seen["dialogs"][0]


@pytest.mark.skipif(sys.platform == "win32", reason="there, the parent shows what was printed")
def test_a_library_that_an_update_needs_is_named_in_a_dialog():
    seen = start(before="import sys; sys.modules['pydantic'] = None")
    assert seen["status"] == 1 and "pydantic" in seen["dialogs"][0] and "run.py install" in seen["dialogs"][0]
