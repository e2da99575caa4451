"""The entry on Windows. It gets a name and a suffix of its own, so the user's real entry is left alone."""

import ctypes
import json
import os
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from PIL import Image

from support.editor_process import wait

if sys.platform != "win32":
    pytest.skip("the entry is Windows'", allow_module_level=True)

import winreg

from gradwire.app.desktop import windows
from gradwire.app.desktop.entry import FileType

pytestmark = pytest.mark.slow

RECORDER = """
import json, pathlib, sys
heard = pathlib.Path(__file__).with_suffix(".part")
heard.write_text(json.dumps([pathlib.Path(sys.executable).name, *sys.argv[1:]]))
heard.rename(heard.with_suffix(".json"))
"""
CONSOLE = """
import ctypes, subprocess, sys
processes = ctypes.windll.kernel32.GetConsoleProcessList((ctypes.c_uint * 64)(), 64)
print(ctypes.windll.kernel32.GetConsoleWindow(), processes, flush=True)
if len(sys.argv) == 1:
    subprocess.run([sys.executable, __file__, "child"], stdout=sys.stdout)
"""


@pytest.fixture
def kind(tmp_path, monkeypatch):
    (folder := tmp_path / "chez Zoé 猫").mkdir()
    kind = FileType(f"test{uuid4().hex}", f".{uuid4().hex}")
    monkeypatch.setattr(windows, "FILE_TYPES", (kind,))
    monkeypatch.setattr(windows, "link_path", lambda: folder / "Gradwire.lnk")
    monkeypatch.setattr(windows, "icon_path", lambda: folder / "Gradwire.ico")
    if hasattr(ctypes.windll.ntdll, "wine_get_version"):  # Unlike Windows, Wine reads only the machine's file types.
        monkeypatch.setattr(winreg, "HKEY_CURRENT_USER", winreg.HKEY_LOCAL_MACHINE)
    yield kind
    windows.remove()


def registered(key):
    try:
        return winreg.QueryValue(winreg.HKEY_CURRENT_USER, rf"{windows.CLASSES}\{key}")
    except FileNotFoundError:
        return None


def test_the_entry_lies_in_the_start_menu():
    assert windows.link_path().parent.is_dir() and windows.link_path().is_relative_to(os.environ["APPDATA"])


def test_the_link_and_a_double_click_start_the_python_that_has_no_console(kind, monkeypatch):
    folder = windows.link_path().parent
    (recorder := folder / "recorder.py").write_text(RECORDER, encoding="utf-8")
    monkeypatch.setattr(windows, "_ARGUMENTS", [str(recorder)])
    (file := folder / f"mon réseau{kind.suffix}").touch()
    link, heard = windows.add().entry, recorder.with_suffix(".json")
    for opened, expected in ((link, ["pythonw.exe"]), (file, ["pythonw.exe", str(file)])):
        os.startfile(opened)
        wait(heard.exists)
        assert json.loads(heard.read_bytes()) == expected
        heard.unlink()
    with Image.open(registered(rf"{registered(kind.suffix)}\DefaultIcon").removesuffix(",0")) as icon:
        assert {(16, 16), (32, 32), (256, 256)} <= icon.info["sizes"]


def test_removing_leaves_nothing_but_what_another_program_has_registered(kind):
    link = windows.add().entry
    name = registered(kind.suffix)
    assert windows.remove().entry == link
    assert (registered(kind.suffix), registered(name), list(link.parent.iterdir())) == (None, None, [])
    assert windows.remove().entry is None

    windows.add()
    key = rf"{windows.CLASSES}\{kind.suffix}"
    winreg.SetValue(winreg.HKEY_CURRENT_USER, key, winreg.REG_SZ, "Other.Program")
    windows.remove()
    assert registered(kind.suffix) == "Other.Program"
    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)


def test_the_editor_and_its_children_share_a_console_that_has_no_window():
    Path("console.py").write_text(CONSOLE, encoding="utf-8")
    script = (
        "import pathlib; from gradwire.app.desktop.windows_start import run_without_window;"
        "pathlib.Path('printed').write_text(run_without_window(['console.py'])[1])"
    )
    subprocess.run([Path(sys.executable).with_name("pythonw.exe"), "-P", "-c", script], check=True)
    window, processes, childs_window, childs_processes = map(int, Path("printed").read_bytes().split())
    assert window == childs_window == 0
    assert childs_processes > processes > 0


def test_a_failure_is_shown_in_a_dialog(monkeypatch):
    from gradwire.app.desktop import windows_start

    shown = []
    monkeypatch.setattr(windows_start.ctypes.windll.user32, "MessageBoxW", lambda _, text, *more: shown.append(text))
    monkeypatch.setenv("QT_QPA_PLATFORM", "cocoa")
    assert windows_start.main([]) == 1
    assert "platform cocoa" in shown[0]
