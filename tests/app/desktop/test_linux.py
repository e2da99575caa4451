"""The entry on Linux, as the desktop's own tools read it."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gradwire.app import api
from gradwire.app.cli.commands import app
from support.editor_process import wait

TOOLS = "desktop-file-validate", "update-desktop-database", "update-mime-database", "gio"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the entry is Linux's")
needs_tools = pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason=f"it needs {', '.join(TOOLS)}")


@pytest.fixture
def home(tmp_path, monkeypatch, request):
    (folder := tmp_path / getattr(request, "param", "home")).mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_CURRENT_DESKTOP"):
        monkeypatch.delenv(name, raising=False)
    return folder


def shortcut(*options):
    return CliRunner().invoke(app, ["shortcut", *options], catch_exceptions=False)


def output_of(*command):
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def type_of(file):
    return output_of("gio", "info", "--attributes=standard::content-type", file).split()[-1]


@needs_tools
@pytest.mark.parametrize("home", ["zoe", 'Zoé\'s "100%" $HOME=`a` \\ b'], indirect=True)
def test_the_entry_is_valid_and_hands_python_the_file_whatever_the_paths(home, monkeypatch):
    python, heard = home / "python d'été $1 %f", Path("heard").absolute()
    python.write_text(f"#!/bin/sh\nprintf '%s\\n' \"$@\" > {heard}.part && mv {heard}.part {heard}", encoding="utf-8")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    done = shortcut()
    assert (done.exit_code, done.stderr) == (0, "")
    assert output_of("desktop-file-validate", home / ".local/share/applications/gradwire.desktop") == ""
    (graph := home / "mon réseau.gradwire").write_text("{}", encoding="utf-8")
    output_of("gio", "open", graph)
    wait(heard.exists)
    assert heard.read_text(encoding="utf-8").splitlines() == ["-P", "-m", "gradwire.app.desktop.start", str(graph)]


@needs_tools
@pytest.mark.slow
def test_the_file_types_come_and_go_and_other_programs_keep_theirs(home):
    (other := home / ".local/share/applications/other.desktop").parent.mkdir(parents=True)
    other.write_text("[Desktop Entry]\nType=Application\nName=Other\nExec=true\nMimeType=text/csv;\n", encoding="utf-8")
    files = {"a.gradwire": "graph", "a.gwmodel": "model", "a.gwpack": "bundle"}
    assert shortcut().exit_code == shortcut().exit_code == 0
    for file, noun in files.items():
        Path(file).write_text("{}", encoding="utf-8")
        assert type_of(file) == f"application/x-gradwire-{noun}"
    assert "Removed" in shortcut("--remove").stdout
    assert "gradwire" not in type_of("a.gradwire")
    left = [file for file in home.rglob("*") if file.is_file()]
    assert [file for file in left if "gradwire" in file.name or b"gradwire" in file.read_bytes()] == []
    assert "other.desktop" in other.with_name("mimeinfo.cache").read_text(encoding="utf-8")


def test_removing_what_is_not_there_writes_nothing(home):
    assert shortcut("--remove").stdout == "Gradwire has no menu entry.\n"
    assert list(home.iterdir()) == []


def test_without_the_desktops_tools_the_entry_is_added_and_their_packages_are_named(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "data"))
    done = shortcut()
    assert done.exit_code == 0 and (home / "data/applications/gradwire.desktop").is_file()
    assert "shared-mime-info" in done.stderr and "desktop-file-utils" in done.stderr


def test_a_path_that_is_not_utf8_is_refused_before_anything_is_written(home, monkeypatch):
    monkeypatch.setattr(sys, "executable", os.fsdecode(b"/caf\xe9/python"))
    done = shortcut()
    assert done.exit_code == 1 and "only paths in UTF-8" in done.stderr
    assert list(home.iterdir()) == []


@needs_tools
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("xdotool"), reason="xdotool is not installed")
@pytest.mark.parametrize("home", ["chez Zoé"], indirect=True)
def test_a_double_click_opens_the_graph_in_a_window_that_belongs_to_the_entry(home, xvfb, monkeypatch):
    api.new(graph := home / "mon réseau.gradwire", template="spirals")
    assert shortcut().exit_code == 0
    monkeypatch.setenv("DISPLAY", xvfb[1])
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")

    def titles():
        search = ["xdotool", "search", "--onlyvisible", "--class", "^Gradwire$", "getwindowname", "%@"]
        return subprocess.run(search, capture_output=True, encoding="utf-8", errors="replace").stdout

    with subprocess.Popen(["gio", "open", graph], start_new_session=True) as opener:
        assert opener.wait() == 0
    try:
        wait(lambda: "mon réseau" in titles())
    finally:
        os.killpg(opener.pid, signal.SIGKILL)
