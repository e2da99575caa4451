"""A worker that dies, and errors that nobody expected."""

import logging
import os
import signal
import sys
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.shell.safety import error_log
from gradwire.app.editor.state import document
from gradwire.app.editor.state.run_controller import Phase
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


def resume(user, folder):
    assert user.window.toolbar.resume.property("role") == "primary"
    user.click(user.window.banners.shown["run"].buttons["Resume"])
    user.wait(lambda: user.controller.progress)
    assert user.controller.run.folder == folder and said(user) == ""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it sets the limits of another process")
def test_a_worker_that_crashes_or_runs_out_of_memory_can_be_resumed(running, caplog):
    import resource

    user, folder, pid = running, running.controller.run.folder, running.controller.warm_up().process.pid
    assert int(Path(f"/proc/{pid}/oom_score_adj").read_text()) >= 800
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
    os.kill(pid, signal.SIGSEGV)
    user.wait(lambda: "SIGSEGV" in said(user))
    assert str(paths.log()) in said(user) and "Segmentation fault" in caplog.text
    resume(user, folder)

    pid = user.controller.warm_up().process.pid
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
    name = next(name for name, node in user.graph.nodes.items() if node.type == "dense")
    user.document.configure(name, {"units": 20_000})
    user.wait(lambda: user.controller.edits == 1)
    _, most = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (2**20, most))
    user.wait(lambda: user.controller.phase is Phase.ENDED)
    assert "lack of memory" in said(user) or "not enough memory" in said(user)
    if user.controller._worker.alive:
        resource.prlimit(pid, resource.RLIMIT_DATA, (most, most))
    user.press("Ctrl+Z")
    resume(user, folder)


@pytest.mark.slow
def test_a_run_whose_folder_cannot_be_written_goes_on_and_its_model_can_be_saved(running):
    user, checkpoints = running, running.controller.run.folder / "checkpoints"
    checkpoints.rename("away")
    checkpoints.write_text("in the way")
    user.wait(lambda: "The run goes on" in user.message)
    user.click(user.window.toolbar.stop)
    user.wait(lambda: "not up to date" in said(user))
    user.answering(lambda: user.click(user.button("Save the model…")), "kept")
    user.wait(Path("kept.gwmodel").exists)
    assert api.load_model("kept.gwmodel").weights


def test_an_experiment_does_not_wait_for_a_dead_worker(spirals):
    page = spirals.window.views.experiment
    page.start("rate")
    spirals.controller.warm_up().process.kill()
    spirals.wait(lambda: "process ended" in page.verdict.text())
    assert said(spirals) == ""
