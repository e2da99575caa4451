"""The real editor, killed: its work comes back, and none of its processes stays."""

import shutil
from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.editor.shell.safety import recovery_copies
from gradwire.app.editor.shell.safety.file_lock import editors_of
from gradwire.app.process import STOP_SIGNAL
from gradwire.nodes.storage import paths
from support.consoles import needs_stop_signal, send_signal
from support.editor_process import editor, wait
from support.samples import HEAD, PENGUINS, chain

pytestmark = pytest.mark.slow
slow = pytest.mark.slow

TRAIN = "user.settle(); user.click(window.toolbar.train)\n"
RUNNING = TRAIN + "user.wait(lambda: user.session.state.history.last_step > 20)\n"
STALLED = "user.wait(Path('stalled').exists)\n"


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADWIRE_HOME", str(tmp_path / "home"))
    shutil.copy(Path(api.__file__).parents[2] / "resources/samples/penguins.csv", "birds.csv")
    birds = "table", PENGUINS[1] | {"path": "birds.csv"}
    api.save_graph(chain(birds, ("dense", {"units": 8}), HEAD, epochs=1_000_000), "mine.gradwire")


def test_two_unsaved_graphs_come_back_after_a_kill_and_the_run_goes_on(own_home, user):
    before = Path("mine.gradwire").read_bytes()
    script = """
MainWindow._warm_up = lambda window: None
user.document.configure("dense_1", {"units": 21})
other = window.open_another()
other.files.new("spirals")
other.document.configure(None, {"epochs": 777_777})
other.session.controller.toggle()
user.wait(lambda: other.session.state.history.last_step > 20 and window.autosave.idle and other.autosave.idle)
"""
    with editor(script, "mine.gradwire") as running:
        assert recovery_copies.orphans() == [] and len(list(paths.recovery().iterdir())) == 2
        assert editors_of(Path("mine.gradwire"))
        running.kill()
        assert running.started and not editors_of(Path("mine.gradwire"))
        wait(lambda: not running.survivors())
    user.window.commands["recover"].trigger()
    user.click(user.button("Recover"))
    user.click(user.button("Recover"))
    untitled, mine = user.window.window_manager.windows
    assert mine.document.graph.nodes["dense_1"].settings["units"] == 21 and mine.document.path.name == "mine.gradwire"
    assert (untitled.document.path, untitled.document.name) == (None, "spirals")
    assert untitled.document.graph.training["epochs"] == 777_777 and Path("mine.gradwire").read_bytes() == before
    assert untitled.isWindowModified() and mine.isWindowModified()
    assert untitled.session.own_runs.left_off.record["steps"] > 20 and untitled.toolbar.resume.isEnabled()
    mine.close_unasked()


@slow
@needs_stop_signal
def test_a_request_to_end_keeps_the_latest_edit_and_the_next_start_offers_it_among_bad_copies(own_home):
    script = "window.autosave._due.setInterval(10**8); user.document.configure('dense_1', {'units': 21})"
    with editor(script, "mine.gradwire") as running:
        send_signal(running.process, STOP_SIGNAL)
        running.process.wait(60)
    (paths.recovery() / "odd/graph.gradwire").mkdir(parents=True)
    (paths.recovery() / "stray").write_bytes(b"\xff")
    script = """
user.click(user.button("Recover"))
assert user.graph.nodes["dense_1"].settings["units"] == 21 and len(window.window_manager.windows) == 1
user.press("Ctrl+S")
"""
    with editor(script, "mine.gradwire") as running:
        running.kill()
    assert api.load_graph("mine.gradwire").nodes["dense_1"].settings["units"] == 21 and recovery_copies.orphans() == []


def export(to, *answers):
    return f"user.settle(); user.answering(window.commands['export_{to}'].trigger, *{answers})\n" + STALLED


STUDY = """
user.settle()
window.study_controller.start({"kind": "sweep", "vary": [["dense_1.units", "3,4"]], "method": "grid"})
"""
PHASES = {
    "idle": ("user.wait(lambda: user.session.worker.client)", "", 1),
    "paused": (RUNNING + "user.click(window.toolbar.train)", "", 1),
    "reading": (TRAIN + STALLED, "birds.csv", 1),
    "compiling": (STALLED, "llvmlite", 1),
    "study": (STUDY + "user.wait(lambda: any(one.run for one in window.study_controller.results.trials))", "", 3),
    "study reading": (STUDY + STALLED, "birds.csv", 2),
    "export": (export("onnx", "ONNX Runtime", "out.onnx"), "out.onnx", 2),
    "painter": (export("png", "out.png"), "PySide6.QtGui", 3),
}


@slow
@pytest.mark.parametrize("phase", PHASES)
def test_a_killed_editor_leaves_no_process(own_home, phase):
    script, stall_at, least = PHASES[phase]
    with editor(script, "mine.gradwire", stall_at) as running:
        assert running.count_helpers() >= least
        running.kill()
        wait(lambda: not running.survivors())
    assert not list(Path().glob(".gradwire-*")) and not list(Path().glob("out.*"))
    if phase == "paused":
        assert [run["state"] for run in api.runs("mine.gradwire")["runs"]] == ["stopped"]
