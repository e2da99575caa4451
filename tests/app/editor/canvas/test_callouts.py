"""The messages beside nodes stay in view, and clear of cards and of one another."""

from itertools import combinations

import pytest
from PySide6.QtCore import QRectF

from gradwire.app import api
from support.canvas import card_on_screen


@pytest.mark.parametrize("zooms", [0, 4])
def test_an_error_at_the_edge_is_shown_whole_and_at_one_size(user, zooms):
    user.open_graph(api.new(template="digits"))
    user.click(user.node("flatten_1"))
    user.press("Del")
    for _ in range(zooms):
        user.press("Ctrl+-")
    user.wait(lambda: any(one.fix for one in user.canvas.callouts))
    (callout,) = user.canvas.callouts
    assert QRectF(user.canvas.rect()).contains(callout.area) and callout.area.width() == 250
    assert not card_on_screen(user, callout.node).intersects(callout.area.toRect().translated(user.at(0, 0)))
    user.click(user.at(*callout.button.center().toPoint().toTuple()))
    assert not user.document.analysis.errors


def test_the_messages_of_neighbours_do_not_cover_one_another(spirals):
    for name in ("dense_1", "dense_2", "dense_3"):
        spirals.document.configure(name, {"units": -1})
    spirals.click(spirals.node("dense_3"))
    spirals.wait(lambda: len(spirals.canvas.callouts) > 1 and spirals.canvas.callouts[0].node == "dense_3")
    assert not any(one.area.intersects(other.area) for one, other in combinations(spirals.canvas.callouts, 2))
