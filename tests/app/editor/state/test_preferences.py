"""What the editor remembers between starts, and what it does when that file is old, damaged or cannot be written."""

import base64
import json
import zlib
from pathlib import Path

import pytest
from PySide6.QtGui import QKeySequence

from gradwire.app.editor.shell.window_manager import WindowManager
from gradwire.app.editor.state.preferences import Preferences
from gradwire.app.editor.widgets.theme import choose_theme, chosen_theme
from gradwire.nodes.storage import paths

DAMAGED = [b'{"theme": "li', b"[]", b"\xff\xfe\0", b"[" * 100_000]
HUGE_LIST = rb"@Variant(\0\0\0\t\x7f\xff\xff\xff)"
"""Qt aborts the process when it reads this."""


@pytest.fixture
def read_anew(own_preferences, monkeypatch):
    """Gives the preferences as another process finds them. They are read from a copy, since Qt caches each file."""

    def read():
        copy = own_preferences.with_name("copy.ini")
        copy.write_bytes(own_preferences.read_bytes())
        monkeypatch.setattr(paths, "preferences", lambda: copy)
        return Preferences()

    return read


def test_values_keep_their_types_and_odd_characters(themed, read_anew):
    values = {
        "recent": ['/a, "b"; c=d\\é/@Variant(1)', "/not utf-8 \udcff"],
        "keys": {"step": [], "keys": ["Ctrl+,"], "fit": ["@"]},
        "view_heights": {"build": 300},
        "scheduler": "",
    }
    for name, value in values.items():
        Preferences().set(name, value)
    again = read_anew()
    assert again.error == "" and {name: again.get(name, type(value)()) for name, value in values.items()} == values


def test_the_json_file_of_the_released_version_is_taken_over_once(themed, own_preferences, read_anew):
    old = own_preferences.with_suffix(".json")
    panels = base64.b64encode(zlib.compress(b"\0layout")).decode()
    old.write_text(
        json.dumps({"theme": "light", "keys": {"about": ["F9"]}, "recent": ["/a.gradwire"], "panels": panels})
    )
    try:
        window_manager = WindowManager()
        assert chosen_theme() == "light" and window_manager.keymap.changes == {"about": ["F9"]}
    finally:
        choose_theme("system")
    assert not old.exists() and old.with_suffix(".json.old").exists()
    old.write_text(json.dumps({"recent": []}))
    again = read_anew()
    assert (again.error, again.recent, again.get_bytes("panels")) == ("", [Path("/a.gradwire")], b"\0layout")


@pytest.mark.parametrize("suffix", [".ini", ".json"])
@pytest.mark.parametrize("content", [*DAMAGED, b"[General]\ntheme=" + HUGE_LIST, b"[General]\n" * 2**18], ids=len)
def test_damaged_preferences_give_the_defaults_and_are_replaced(themed, own_preferences, read_anew, suffix, content):
    own_preferences.with_suffix(suffix).write_bytes(content)
    preferences = WindowManager().preferences
    assert "the defaults are in use" in preferences.error and preferences.recent == []
    preferences.set("theme", "dark")
    again = read_anew()
    assert again.error == "" and again.get("theme", "") == "dark"


def test_a_damaged_file_that_cannot_be_moved_is_not_read(themed, own_preferences):
    own_preferences.write_bytes(b"[General]\ntheme=" + HUGE_LIST)
    own_preferences.with_suffix(".ini.old").mkdir()
    preferences = Preferences()
    failures = []
    preferences.failed.connect(failures.append)
    preferences.choose("theme", "dark")
    assert "the defaults are in use" in preferences.error and preferences.get("theme", "") == "dark"
    assert "only until you quit" in failures[0]


def test_a_choice_that_cannot_be_stored_holds_for_now(user, own_preferences):
    own_preferences.mkdir()
    user.window.window_manager.keymap.bind("about", ["F9"])
    user.window.window_manager.store_keys()
    assert "only until you quit" in user.window.welcome.toast.text()
    assert user.window.commands["about"].shortcut() == QKeySequence("F9")
    assert user.window.window_manager.preferences.get("keys", {}) == {"about": ["F9"]}
