"""The dialog that matches a parameter count."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gradwire.app import api
from support.user import LEFT
from support.window_tasks import command


def test_a_typed_count_is_matched_by_the_selected_layer_in_one_undo_step(spirals):
    def answer(dialog):
        assert not dialog.apply.isEnabled()
        QTest.keyClicks(dialog.target, "3600")
        spirals.wait(dialog.apply.isEnabled)
        assert [dialog.table.item(0, at).text() for at in range(4)] == ["dense_2.units", "32 → 100", "3,598", "-0.1%"]
        assert dialog.table.rowCount() == 1
        QTest.mouseClick(dialog.apply, LEFT)

    spirals.click(spirals.node("dense_2"))
    spirals.answering(lambda: command(spirals, "match a parameter"), answer)
    assert spirals.document.analysis.parameters == 3598
    spirals.press("Ctrl+Z")
    assert spirals.document.analysis.parameters == 1218


def test_a_baseline_can_be_a_file_and_a_bad_one_is_told_of(spirals, monkeypatch):
    api.new("baseline.gradwire", template="penguins")
    files = iter(("absent.gradwire", "baseline.gradwire"))
    monkeypatch.setattr("gradwire.app.editor.actions.parameter_matching.ask_path", lambda *_: Path(next(files)))

    def answer(dialog):
        QTest.keyClick(dialog.baseline, Qt.Key.Key_End)
        spirals.wait(lambda: "absent.gradwire" in dialog.message.text())
        QTest.keyClick(dialog.baseline, Qt.Key.Key_End)
        spirals.wait(lambda: dialog.baseline.currentText().startswith("baseline.gradwire"))
        assert dialog.target.value() == api.check("baseline.gradwire")["parameters"]
        dialog.reject()

    spirals.answering(lambda: command(spirals, "match a parameter"), answer)
    assert spirals.document.history.isClean()
