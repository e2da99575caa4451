"""A worker that dies, and a run whose folder cannot be written."""

import os
import signal
import sys
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.nodes.storage import paths


def said(user):
    QApplication.processEvents()
    return " ".join(banner.message.text() for banner in user.window.banners.shown.values())


def resume(user, folder):
    assert user.window.toolbar.resume.property("role") == "primary"
    user.click(user.window.banners.shown["run"].buttons["Resume"])
    user.wait(lambda: user.session.state.progress)
    assert user.session.state.run.folder == folder and said(user) == ""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it sets the limits of another process")
def test_a_worker_that_crashes_or_runs_out_of_memory_can_be_resumed(running, caplog):
    import resource

    user, folder, pid = running, running.session.state.run.folder, running.session.worker.start().process.pid
    assert int(Path(f"/proc/{pid}/oom_score_adj").read_text()) >= 800
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
    os.kill(pid, signal.SIGSEGV)
    user.wait(lambda: "SIGSEGV" in said(user))
    assert str(paths.log()) in said(user) and "Segmentation fault" in caplog.text
    resume(user, folder)

    pid = user.session.worker.start().process.pid
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
    name = next(name for name, node in user.graph.nodes.items() if node.type == "dense")
    user.document.configure(name, {"units": 20_000})
    user.wait(lambda: user.session.state.edits == 1)
    _, most = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (2**20, most))
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert "lack of memory" in said(user) or "not enough memory" in said(user)
    if user.session.worker.client.alive:
        resource.prlimit(pid, resource.RLIMIT_DATA, (most, most))
    user.press("Ctrl+Z")
    resume(user, folder)


@pytest.mark.slow
def test_a_run_whose_folder_cannot_be_written_goes_on_and_its_model_can_be_saved(running):
    user, checkpoints = running, running.session.state.run.folder / "checkpoints"
    checkpoints.rename("away")
    checkpoints.write_text("in the way")
    user.wait(lambda: "The run continues" in user.message)
    user.click(user.window.toolbar.stop)
    user.wait(lambda: "not up to date" in said(user))
    user.answering(lambda: user.click(user.button("Save the model…")), "kept")
    user.wait(Path("kept.gwmodel").exists)
    assert api.load_model("kept.gwmodel").weights


def test_an_experiment_does_not_wait_for_a_dead_worker(spirals):
    page = spirals.window.views.experiment
    page.start("rate")
    spirals.session.worker.start().process.kill()
    spirals.wait(lambda: "process ended" in page.verdict.text())
    assert said(spirals) == ""
