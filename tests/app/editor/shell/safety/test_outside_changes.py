"""Saving where it fails, over what others have written, and what this version does not know."""

import errno
import json
import os
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMessageBox, QWidget

from gradwire.app import api
from gradwire.app.editor.shell.safety.file_lock import FileLock
from support.samples import HEAD, chain

BUTTON = QMessageBox.StandardButton
MINE = Path("mine.gradwire")


def network(units=8):
    return chain("toy", ("dense", {"units": units}), HEAD)


def units(graph):
    return (api.load_graph(graph) if isinstance(graph, str | Path) else graph).nodes["dense_1"].settings["units"]


def said(user):
    return " ".join(banner.message.text() for banner in user.window.banners.shown.values())


def come_back(user):
    """From another program."""
    (other := QWidget()).show()
    other.activateWindow()
    user.wait(other.isActiveWindow)
    user.window.activateWindow()
    user.wait(user.window.isActiveWindow)
    other.close()


def save(user, *answers):
    return user.answering(lambda: user.press("Ctrl+S"), *answers)


@pytest.fixture
def edited(user):
    user.open_graph(network())
    user.document.configure("dense_1", {"units": 9})
    return user


@pytest.mark.parametrize(("call", "number"), [("fsync", errno.ENOSPC), ("open", errno.EROFS)])
def test_a_failed_save_leaves_the_old_file_and_offers_another_place(edited, monkeypatch, call, number):
    user, before, owner = edited, MINE.read_bytes(), os if call == "fsync" else Path
    real = getattr(owner, call)

    def fail(target, *given, **named):
        if call == "fsync" or (target.parent == Path.cwd() and given[:1] != ("rb",)):
            raise OSError(number, os.strerror(number))
        return real(target, *given, **named)

    monkeypatch.setattr(owner, call, fail)
    texts = user.answering(user.window.close, BUTTON.Save, BUTTON.Cancel)
    assert os.strerror(number) in texts[1] and user.window.isVisible() and user.window.isWindowModified()
    assert MINE.read_bytes() == before and list(Path().iterdir()) == [MINE]

    def make_room(box):
        monkeypatch.setattr(owner, call, real)
        next(one for one in box.buttons() if one.text() == "Save as…").click()

    save(user, make_room, "other")
    assert units("other.gradwire") == 9 and MINE.read_bytes() == before and not user.window.isWindowModified()


def test_saving_asks_before_it_overwrites_an_outside_change_even_of_the_same_size_and_time(edited):
    user, status = edited, MINE.stat()
    api.save_graph(network(7), MINE)
    os.utime(MINE, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "changed outside" in save(user, BUTTON.Cancel)[0] and units(MINE) == 7
    save(user, "Overwrite")
    assert units(MINE) == 9 and said(user) == ""
    user.document.configure("dense_1", {"units": 10})
    save(user)
    api.save_graph(network(6), MINE)
    save(user, "Save as…", "other")
    assert (units(MINE), units("other.gradwire")) == (6, 10)


def test_coming_back_offers_to_reload(user):
    user.open_graph(network())
    api.save_graph(network(), MINE)
    come_back(user)
    assert said(user) == ""
    api.save_graph(network(7), MINE)
    come_back(user)
    user.canvas.setFocus()
    user.press("Shift+F7")
    user.press("Return")
    assert units(user.graph) == 7 and said(user) == "" and not user.window.isWindowModified()

    api.save_graph(network(6), MINE)
    come_back(user)
    user.click(user.button("Keep mine"))
    come_back(user)
    assert units(user.graph) == 7 and said(user) == "" and user.window.isWindowModified()

    MINE.write_text("<<<<<<< HEAD")
    come_back(user)
    (question,) = user.answering(lambda: user.click(user.button("Reload")), "Reload")
    assert (
        "discards your unsaved changes" in question and "not a valid graph" in user.message and units(user.graph) == 7
    )


def test_a_graph_whose_file_is_deleted_counts_as_unsaved(user):
    user.open_graph(network())
    MINE.unlink()
    come_back(user)
    assert "moved or deleted" in said(user) and user.window.isWindowModified()
    user.click(user.button("Save"))
    assert units(MINE) == 8 and said(user) == ""


def test_another_editor_of_the_file_is_noticed_while_it_lives(user):
    other = FileLock(MINE)
    user.open_graph(network())
    assert "another instance of Gradwire" in said(user)
    user.document.configure("dense_1", {"units": 9})
    assert "another instance of Gradwire" in save(user, BUTTON.Cancel)[0] and units(MINE) == 8
    save(user, "Overwrite")
    save(user)
    assert units(MINE) == 9
    later = FileLock(MINE.absolute())
    save(user, BUTTON.Cancel)
    later._lock.release()  # As when its process dies.
    save(user)
    other.release()


def test_unknown_types_and_settings_survive_editing_around_them(user):
    api.save_graph(chain("toy", ("dense", {"units": 8}), "relu", HEAD), MINE)
    data = json.loads(MINE.read_text()) | {"later": {"a": [1]}}
    _, dense, strange, *_ = data["nodes"]
    strange |= {"type": "wavelet", "settings": {"family": ["db", 4], "path": "../x"}, "colour": "red"}
    dense["settings"]["sparsity"] = {"of": 0.5}
    data["training"]["lookahead"] = 5
    MINE.write_text(json.dumps(data))
    user.window.files.load(MINE)
    user.settle()
    assert 'no node type "wavelet"' in " ".join(problem.message for problem in user.document.analysis.problems)

    user.drag(user.node("relu_1"), user.node("relu_1") + QPoint(0, 60))
    user.press("Delete")
    user.press("Ctrl+Z")
    user.click(user.node("dense_1"))
    user.enter(user.window.node_panel.form.fields["units"], "12")
    user.document.configure(None, {"epochs": 3})
    user.canvas.setFocus()
    user.document.select(["dense_1", "relu_1"])
    for keys in ("Ctrl+C", "Ctrl+V", "Ctrl+G", "Ctrl+S"):
        user.press(keys)

    saved = json.loads(MINE.read_text())
    nodes = saved["nodes"] + saved["blocks"][0]["nodes"]
    stranges = [node for node in nodes if node["type"] == "wavelet"]
    assert [(node["settings"], node["colour"]) for node in stranges] == [(strange["settings"], "red")] * 2
    assert [node["settings"] for node in nodes].count({"units": 12, "sparsity": {"of": 0.5}}) == 2
    assert all(wire in saved["wires"] for wire in data["wires"])
    assert saved["later"] == data["later"] and saved["training"] == {"epochs": 3, "lookahead": 5}


def test_a_graph_that_is_opened_after_an_unedited_but_unsaved_one_counts_as_saved(user):
    user.open_graph(network())
    api.save_graph(network(5), MINE)
    come_back(user)
    user.click(user.button("Keep mine"))
    assert user.window.has_unsaved_work()
    api.save_graph(network(6), MINE)
    come_back(user)
    user.answering(lambda: user.click(user.button("Reload")), "Reload")
    assert units(user.graph) == 6 and not user.window.has_unsaved_work() and not user.window.isWindowModified()


def test_a_question_that_ends_with_no_answer_counts_as_cancelled(edited):
    """As when the system logs out."""
    api.save_graph(network(5), MINE)
    save(edited, lambda dialog: dialog.hide())
    assert units(MINE) == 5 and edited.window.has_unsaved_work() and "nexpected" not in said(edited)
