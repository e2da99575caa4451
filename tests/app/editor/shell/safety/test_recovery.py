"""Copies of unsaved graphs, and offering them back."""

import threading
from pathlib import Path

import pytest
from PySide6.QtWidgets import QMessageBox

from gradwire.app import api
from gradwire.app.editor.shell.safety import autosave, recovery_copies, recovery_offer
from gradwire.app.editor.shell.safety.recovery_copies import RecoveryCopy, RecoveryInfo
from gradwire.nodes.document import graph_to_data
from gradwire.nodes.storage import paths
from support.gallery import await_gallery, open_gallery, type_label
from support.photos import write_fruit
from support.samples import HEAD, chain

BUTTON = QMessageBox.StandardButton


@pytest.fixture(autouse=True)
def quick_and_apart(monkeypatch, own_preferences):
    monkeypatch.setattr(paths, "recovery", lambda: own_preferences.with_name("recovery"))
    monkeypatch.setattr(autosave, "_DELAY", 5)


def network(units=8):
    return chain("toy", ("dense", {"units": units}), HEAD)


def units(graph):
    return graph.nodes["dense_1"].settings["units"]


def edit(user, count):
    user.document.configure("dense_1", {"units": count})
    user.wait(lambda: user.window.autosave.idle)


def copies():
    return sorted(units(api.load_graph(file)) for file in paths.recovery().glob("*/graph.gradwire"))


def orphan(count, **info):
    (copy := RecoveryCopy()).write(RecoveryInfo(**info), graph_to_data(network(count)))
    copy.release()
    return copy


def crash(user):
    """As far as the copy is concerned. The window is then on the saved file, as after `gradwire mine.gradwire`."""
    kept, user.window.autosave.copy = user.window.autosave.copy, None
    kept.release()
    user.window.files.load(Path("mine.gradwire"))


def offered(user):
    user.window.commands["recover"].trigger()
    return said(user)


def said(user):
    return [banner.message.text() for banner in user.window.banners.shown.values()]


def test_a_copy_follows_the_edits_and_goes_with_saving_undoing_and_discarding(user):
    user.open_graph(network())
    assert copies() == []
    edit(user, 9)
    edit(user, 10)
    assert copies() == [10] and offered(user) == ["There is no unsaved work to recover."]
    user.press("Ctrl+S")
    assert copies() == []
    saved = Path("mine.gradwire").read_bytes()
    edit(user, 11)
    user.press("Ctrl+Z")
    assert copies() == []
    edit(user, 12)
    user.answering(lambda: user.press("Ctrl+N"), BUTTON.Cancel)
    assert copies() == [12]
    user.answering(lambda: user.press("Ctrl+N"), BUTTON.Discard)
    assert copies() == []
    user.window.files.load(Path("mine.gradwire"))
    edit(user, 13)
    user.answering(user.window.close, BUTTON.Discard)
    assert list(paths.recovery().iterdir()) == [] and Path("mine.gradwire").read_bytes() == saved
    assert [path.name for path in Path().iterdir()] == ["mine.gradwire"]


def test_declining_keeps_the_work_and_only_a_confirmed_discard_deletes_it(user):
    orphan(5, name="<b>first")
    assert "“<b>first” was not saved" in offered(user)[0]
    user.click(user.button("Later"))
    assert said(user) == [] and len(offered(user)) == 1
    user.answering(lambda: user.click(user.button("Discard…")), lambda box: box.defaultButton().click())
    assert copies() == [5] and len(said(user)) == 1
    user.answering(lambda: user.click(user.button("Discard…")), "Delete it")
    assert copies() == [] and said(user) == []
    for count in range(1, 6):
        orphan(count)
    assert len(offered(user)) == 4 and "2 older ones" in said(user)[-1]
    user.click(user.button("Later for all"))
    assert said(user) == [] and len(copies()) == 5


def test_a_recovered_graph_keeps_its_path_and_its_copy_until_it_is_saved(user):
    user.open_graph(network())
    edit(user, 9)
    crash(user)
    offered(user)
    user.click(user.button("Recover"))
    assert units(user.graph) == 9 and user.document.path == Path("mine.gradwire").absolute()
    assert user.window.isWindowModified() and "unsaved changes" in user.window.statusBar().summary.text()
    edit(user, 10)
    user.press("Ctrl+Z")
    user.wait(lambda: user.window.autosave.idle)
    assert copies() == [9] and recovery_copies.orphans() == [] and said(user) == []
    user.press("Ctrl+S")
    assert copies() == [] and units(api.load_graph("mine.gradwire")) == 9


def test_a_file_that_has_changed_since_the_crash_is_not_overwritten_unasked(user):
    user.open_graph(network())
    edit(user, 9)
    api.save_graph(network(30), "mine.gradwire")
    crash(user)
    offered(user)
    user.click(user.button("Recover"))
    assert "changed outside" in said(user)[0]
    user.answering(lambda: user.press("Ctrl+S"), BUTTON.Cancel)
    assert units(api.load_graph("mine.gradwire")) == 30 and copies() == [9]


def test_a_copy_does_not_go_over_unsaved_changes_to_the_same_file(user):
    user.open_graph(network())
    orphan(5, name="mine", path=str(user.document.path))
    edit(user, 9)
    offered(user)
    user.click(user.button("Recover"))
    other = user.window.window_manager.windows[1]
    assert (units(user.graph), units(other.document.graph)) == (9, 5) and copies() == [5, 9]
    assert (other.document.path, other.document.name) == (None, "mine (recovered)")
    other.close_unasked()


def test_a_copy_that_another_editor_has_taken_meanwhile_is_left_to_it(user):
    taken = orphan(5)
    offered(user)
    assert taken.acquire()
    user.answering(lambda: user.click(user.button("Discard…")), "Delete it")
    assert "in another window" in user.window.welcome.toast.text() and copies() == [5]
    taken.release()


def test_bad_copies_are_told_and_kept_and_hold_no_others_up(user, monkeypatch):
    paths.recovery().mkdir()
    (paths.recovery() / "stray").write_bytes(b"\xff")
    (paths.recovery() / "folder/graph.gradwire").mkdir(parents=True)
    contents = {
        "not a valid graph": b"\xff\x00garbage",
        "nested too deeply": b"[" * 200_000,
        "Install a newer Gradwire": b'{"format": 99}',
    }
    for reason, content in contents.items():
        (bad := orphan(5)).graph_file.write_bytes(content)
        assert len(offered(user)) == 1
        user.click(user.button("Recover"))
        assert reason in said(user)[0] and bad.graph_file.read_bytes() == content and not user.window.shows_graph
        assert "Choose a" not in said(user)[0]
        user.answering(lambda: user.click(user.button("Discard…")), "Delete it")
    good = orphan(5)
    for info in (b"\xff", b"[" * 200_000, b" " * 2**21, b'{"path": "a\\u0000b"}', b'{"runs": 3}', b"null"):
        (good.folder / "facts.json").write_bytes(info)
        assert "“untitled” was not saved" in offered(user)[0]
    with monkeypatch.context() as patch:
        patch.setattr(recovery_offer, "analyze", lambda *_: 1 / 0)
        user.click(user.button("Recover"))
    assert "ZeroDivisionError" in said(user)[0] and not user.graph.nodes
    offered(user)
    user.click(user.button("Recover"))
    assert units(user.graph) == 5


def test_a_huge_copy_is_listed_unread_and_refused(user):
    with orphan(5).graph_file.open("wb") as file:
        file.truncate(2**33)
    assert len(offered(user)) == 1
    user.click(user.button("Recover"))
    assert "cannot be recovered" in said(user)[0] and "MB" in said(user)[0]


def test_a_home_that_cannot_be_written_is_told_once_and_tried_again(user):
    paths.recovery().write_text("in the way")
    user.open_graph(network())
    edit(user, 9)
    assert "A crash would lose" in said(user)[0] and recovery_copies.orphans() == []
    user.click(user.button("Close"))
    edit(user, 10)
    assert said(user) == []
    paths.recovery().unlink()
    edit(user, 11)
    assert copies() == [11]


def test_an_edit_during_a_slow_write_is_not_held_up_or_missed(user, monkeypatch):
    user.open_graph(network())
    began, may_end, write = threading.Event(), threading.Event(), RecoveryCopy.write
    monkeypatch.setattr(RecoveryCopy, "write", lambda *given: (began.set(), may_end.wait(30), write(*given)))
    user.document.configure("dense_1", {"units": 9})
    user.wait(began.is_set)
    user.document.configure("dense_1", {"units": 10})
    assert copies() == []
    may_end.set()
    user.wait(lambda: user.window.autosave.idle)
    assert copies() == [10]


@pytest.mark.slow
def test_recovery_returns_to_the_gallery_if_the_user_was_there(user):
    open_gallery(user, write_fruit(count=6)[0])
    type_label(user, "plum")
    user.wait(lambda: user.window.autosave.idle)
    kept, user.window.autosave.copy = user.window.autosave.copy, None
    kept.release()
    user.press("Escape")
    user.document.open(api.new(), None, "untitled")
    offered(user)
    user.click(user.button("Recover"))
    assert await_gallery(user).labels.counts["plum"] == 1
    user.press("Escape")
    user.wait(lambda: user.window.autosave.idle)
    assert not user.window.autosave.copy.info().in_gallery
