"""The Costs tab's summary of the layers."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from gradwire.nodes.document import SetLabel
from support.samples import HEAD, chain, written


def cell(user, table, row, x=60):
    QApplication.processEvents()
    return table.viewport().mapTo(user.window, QPoint(x, table.rowViewportPosition(row) + 10))


def test_the_summary_opens_blocks_sorts_selects_and_saves(user):
    user.open_graph(chain("toy", ("dense", {"units": 4}), "highway", HEAD))
    user.open_tab(user.window.views.left, "Costs")
    page, table = user.window.views.costs, user.window.views.costs.table

    def listed():
        return [line.id for line in page.model.rows]

    user.click(cell(user, table, 2, x=10))
    assert listed() == ["toy_1", "dense_1", "highway_1", "transform", "gate", "mix", "dense_2", "cross_entropy_1"]
    user.click(cell(user, table, 4))
    assert user.document.current == "highway_1/gate"
    user.click(cell(user, table, 2))
    user.press("Left")
    header = table.horizontalHeader()
    parameters = header.mapTo(user.window, QPoint(header.sectionViewportPosition(3) + 30, 8))
    user.click(parameters)
    assert listed()[:3] == ["highway_1", "dense_1", "dense_2"]
    user.document.configure("dense_1", {"units": 1})
    user.document.do("rename", SetLabel("dense_1", "=1+1"))
    assert page.model.summary.total.parameters == 3 + 4 + 4
    user.wait(lambda: page.model.index(2, 0).data(Qt.ItemDataRole.DisplayRole) == "=1+1", 5)
    user.answering(user.window.views.left.save_menu.format_actions[".csv"].trigger, "summary")
    *rows, total = written("summary.csv")
    assert {row["path"]: row["name"] for row in rows}["dense_1"] == "'=1+1" and len(rows) == 8
    for key in ("parameters", "flops", "memory_bytes"):
        assert sum(int(row[key]) for row in rows if row["depth"] == "0") == int(total[key]) > 0
