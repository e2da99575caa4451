"""The Runs and Compare tabs."""

from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase
from gradwire.app.editor.views.runs import elide_changes
from support.samples import (
    HEAD,
    PENGUINS,
    chain,
    same_weights,
)


def test_a_run_with_little_room_for_its_name_is_known_by_its_own_value(themed):
    assert elide_changes("dense_1 units 64 → 16", 400) == "dense_1 units 64 → 16"
    short = elide_changes("dense_1 units 64 → 16", 90)
    assert short.startswith("dense") and short.endswith("→ 16") and "64" not in short


@pytest.mark.slow
def test_runs_are_sorted_compared_named_reopened_and_deleted(user):
    user.open_graph(chain(PENGUINS, "dense", HEAD, epochs=9, learning_rate=0.01))
    user.train()
    user.document.configure("dense_1", {"units": 1})
    user.document.configure(None, {"epochs": 1})
    user.train()
    views = user.window.views
    user.open_tab(views.left, "Runs")
    table = views.runs.table

    def cell(row, column=0):
        return table.viewport().mapTo(user.window, table.visualItemRect(table.item(row, column)).center())

    assert [table.item(row, 0).text() for row in (0, 1)] == ["2", "1"]
    header = table.horizontalHeader()
    user.click(header.mapTo(user.window, QPoint(header.sectionViewportPosition(3) + 12, 8)))
    assert [table.item(row, 0).text() for row in (0, 1)] == ["1", "2"]
    user.click(cell(0), Qt.KeyboardModifier.ControlModifier)
    user.wait(lambda: len(views.compare.chart.curves) == 2)
    assert views.compare.differences.toPlainText() == "From run 1 to run 2:\ndense_1 units 64 → 1\nepochs 9 → 1"

    user.click(cell(0))
    user.click(views.runs.rename)
    user.type("<b>wide</b>")
    user.press("Return")
    user.wait(lambda: api.runs("mine.gradwire")["runs"][0]["name"] == "<b>wide</b>")
    user.click(views.runs.reopen)
    user.wait(lambda: user.session.state.result)
    assert "units" not in user.graph.nodes["dense_1"].settings and user.session.state.history.last_step == 45
    user.answering(lambda: user.press("Ctrl+E"), "wide")
    user.wait(Path("wide.gwmodel").exists)
    assert same_weights(
        api.load_model("wide.gwmodel").weights, api.load_model("mine.runs/0001/checkpoints/best.gwmodel").weights
    )
    user.answering(lambda: user.click(views.runs.delete), "Delete")
    assert table.rowCount() == 1 and not Path("mine.runs/0001").exists() and user.session.state.phase is Phase.IDLE
