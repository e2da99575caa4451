from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gradwire.app.api.exporting.onnx_file import open_session


def choose(user, to):
    user.window.commands[f"export_{to}"].trigger()


def test_a_run_that_goes_on_is_exported_from_the_palette_and_predicts(running):
    running.wait(lambda: running.trainer.validation and running.trainer.validation["accuracy"] > 0.8)
    running.press("F3")
    running.type("export onnx")
    running.answering(lambda: running.press("Return"), "mine")
    running.wait(lambda: "Wrote" in running.message)
    assert "with the weights of step" in running.message and "differs from the engine by" in running.message
    session = open_session(Path("mine.onnx"))
    _, labels = session.run(None, {one.name: np.linspace(-0.8, 0.8, 30) for one in session.get_inputs()})
    assert len(set(labels)) == 2 and running.trainer.active


def test_a_failed_or_cancelled_export_says_so_and_leaves_nothing(spirals):
    spirals.answering(lambda: choose(spirals, "onnx"), "first")
    cancel = spirals.button("Cancel")
    QTest.mouseClick(cancel, Qt.MouseButton.LeftButton)
    spirals.wait(lambda: "cancelled" in spirals.message)
    Path("gone").mkdir()
    spirals.answering(lambda: choose(spirals, "onnx"), Path("gone/second").absolute())
    Path("gone").rmdir()
    spirals.wait(lambda: "cannot be written" in spirals.message)
    assert list(Path().iterdir()) == []
    spirals.document.select(["dense_1"])
    spirals.press("Shift+Del")
    spirals.answering(lambda: choose(spirals, "onnx"))
    assert "has errors" in spirals.message
