"""Errors that nobody expected are shown and logged."""

import logging
import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.shell.safety import error_log
from gradwire.app.editor.state import document
from gradwire.nodes.storage import paths


def said(user):
    QApplication.processEvents()
    return " ".join(banner.message.text() for banner in user.window.banners.shown.values())


@pytest.fixture
def log(monkeypatch, tmp_path):
    monkeypatch.setattr(paths, "log", lambda: tmp_path / "logs/errors.log")
    return paths.log()


def fail(text="at fault"):
    raise ValueError(text)


def test_an_error_in_a_slot_is_shown_and_logged_and_the_graph_can_be_saved(spirals, log, monkeypatch):
    user = spirals
    with error_log.catching(user.window.window_manager.show_error), monkeypatch.context() as patch:
        patch.setattr(document, "analyze", lambda *_: fail("<b>broken"))
        user.press("Ctrl+]")
        assert "ValueError: <b>broken" in said(user) and str(log) in said(user) and "in reanalyze" in log.read_text()
        user.answering(lambda: user.click(user.button("Save as…")), "rescued")
    assert api.load_graph("rescued.gradwire").training == user.graph.training != api.new(template="spirals").training


def test_errors_on_other_threads_are_shown_and_logged(user, log):
    background, results = user.document.background, []
    with error_log.catching(user.window.window_manager.show_error):
        threading.Thread(target=fail, args=("on a thread",)).start()
        user.wait(lambda: "on a thread" in said(user))
        background.submit("first", lambda: fail("in a job"), results.append)
        user.wait(lambda: "in a job" in said(user))
        background.submit("second", int, lambda result: fail("after a job"))
        background.submit("third", int, results.append)
        user.wait(lambda: len(results) == 2 and "after a job" in said(user))
    assert log.read_text().count("Traceback") == 3


def test_the_log_is_bounded_and_a_recurring_error_is_told_once(user, log, monkeypatch):
    monkeypatch.setattr(error_log, "_QUIET_SECONDS", 1000)
    with error_log.catching(user.window.window_manager.show_error):
        for _ in range(50):
            QTimer.singleShot(0, fail)
        user.wait(lambda: said(user))
        assert log.read_text().count("Traceback") == 1
        for count in range(80):
            logging.getLogger("gradwire.test").warning("%d %s", count, "x" * 100_000)
    assert sum(file.stat().st_size for file in log.parent.iterdir()) <= 2 * error_log.LOG_BYTES
    assert ": 79 x" in log.read_text()


def test_an_error_is_shown_even_if_it_cannot_be_logged(user, log):
    log.parent.write_text("in the way")
    with error_log.catching(user.window.window_manager.show_error):
        QTimer.singleShot(0, fail)
        user.wait(lambda: "at fault" in said(user))
    assert "cannot be written" in said(user)
