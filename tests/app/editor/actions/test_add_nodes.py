"""The search that adds nodes."""

from PySide6.QtCore import QPoint

from support.canvas import card_on_screen, point_at


def test_search_leaves_the_node_in_view_that_it_adds_after(spirals):
    spirals.click(spirals.node("dense_1"))
    point_at(spirals, spirals.node("dense_1") + QPoint(2, 2))
    spirals.press("Tab")
    assert spirals.window.search_popup.isVisible()
    assert not spirals.window.search_popup.geometry().intersects(card_on_screen(spirals, "dense_1"))
