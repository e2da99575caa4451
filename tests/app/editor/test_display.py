"""Where no window can open, the command says what to do. The failures are real ones, of Qt and of the loader."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from gradwire.app import qt_libraries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")

COMMAND = [sys.executable, "-P", "-m", "gradwire.app.cli"]


def complaint(*arguments, **variables):
    bare = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE") and not name.startswith("QT_")
    }
    done = subprocess.run([*COMMAND, *arguments], env=bare | variables, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    assert "Traceback" not in done.stderr and "Reinstalling the application" not in done.stderr
    return done.stderr


def without(*libraries):
    """The loader stops at the first file of the name, and an empty one does not load."""
    (folder := Path("libraries").absolute()).mkdir()
    for library in libraries:
        (folder / library).touch()
    return {"LD_LIBRARY_PATH": str(folder)}


@pytest.mark.slow
def test_a_display_that_has_gone_is_named(xvfb):
    server, display = xvfb
    # While it is there, the editor gets as far as looking for its file.
    assert "does not exist" in complaint("absent.gradwire", DISPLAY=display)
    server.terminate()
    server.wait()
    said = complaint(DISPLAY=display)
    assert f"(DISPLAY={display}) is not responding" in said
    assert "cursor" not in said


def test_missing_libraries_of_a_real_window_are_named_with_their_packages(xvfb):
    said = complaint(DISPLAY=xvfb[1], **without("libxcb-cursor.so.0", "libxcb-icccm.so.4"))
    assert "lacks: libxcb-cursor.so.0, libxcb-icccm.so.4." in said
    assert re.search("libxcb-cursor0,? libxcb-icccm4|xcb-util-cursor xcb-util-wm", said)


def test_a_library_that_qt_cannot_be_imported_without_is_named():
    said = complaint(QT_QPA_PLATFORM="offscreen", **without("libEGL.so.1", "libxcb-cursor.so.0"))
    assert re.search("libegl1|libglvnd-egl", said)
    assert "cursor" not in said


@pytest.mark.slow
def test_a_figure_names_the_package_that_it_lacks():
    subprocess.run([*COMMAND, "new", "a.gradwire", "--template", "spirals"], check=True, capture_output=True)
    said = complaint("export", "a.gradwire", "--to", "pdf", "-o", "a.pdf", **without("libEGL.so.1"))
    assert re.search("export SVG.*(libegl1|libglvnd-egl)", said, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("platform", "words"), [("xcb", "no display"), ("cocoa", "platform cocoa, which QT_QPA_PLATFORM asks for")]
)
def test_a_platform_that_cannot_start_is_explained(platform, words):
    assert words in complaint(QT_QPA_PLATFORM=platform)


@pytest.mark.slow
def test_a_wayland_display_that_is_not_there_is_named(tmp_path):
    said = complaint(WAYLAND_DISPLAY=str(tmp_path / "gone"), XDG_RUNTIME_DIR=str(tmp_path))
    assert "gone) is not responding" in said or "lacks: libwayland" in said


@pytest.mark.slow
def test_a_system_without_fonts_is_told_which_to_install(tmp_path):
    (tmp_path / "fonts.conf").write_text(f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>", encoding="utf-8")
    said = complaint("absent.gradwire", QT_QPA_PLATFORM="offscreen", FONTCONFIG_FILE=str(tmp_path / "fonts.conf"))
    assert "dejavu" in said


@pytest.mark.parametrize(
    ("manager", "words"),
    [
        ("apt-get", "sudo apt-get install -y --no-install-recommends libxcb-shape0 libxcb-shm0"),
        ("dnf", "sudo dnf install -y libxcb"),
        ("pacman", "On Debian, that would be libxcb-shape0, libxcb-shm0."),
    ],
)
def test_the_advice_suits_the_package_manager(monkeypatch, manager, words):
    monkeypatch.setattr(shutil, "which", lambda name: name == manager)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    absent = {name: qt_libraries.X11[name] for name in ("libxcb-shape.so.0", "libxcb-shm.so.0")}
    assert qt_libraries.advice(absent).endswith(words)


def test_we_know_the_package_of_every_library_that_qt_asks_for():
    if not shutil.which("readelf"):
        pytest.skip("readelf is not installed")
    qt = Path(find_spec("PySide6").origin).parent / "Qt"
    parts = ("Core", "DBus", "Gui", "Widgets", "Svg", "XcbQpa", "WaylandClient")
    files = [qt / "lib" / f"libQt6{part}.so.6" for part in parts]
    files += [qt / "plugins" / "platforms" / f"libq{name}.so" for name in ("offscreen", "xcb", "wayland")]
    listing = subprocess.run(["readelf", "--dynamic", *files], check=True, capture_output=True, text=True).stdout
    asked = {name for name in re.findall(r"NEEDED.*\[(lib.*)\]", listing) if not (qt / "lib" / name).exists()}
    everywhere = {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"}
    assert "libxcb-cursor.so.0" in asked
    assert asked - everywhere <= {*qt_libraries.ALWAYS, *qt_libraries.X11, *qt_libraries.WAYLAND}
