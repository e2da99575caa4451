"""Thousands of seeded edits, by keys and mouse. The canvas must follow each, and undoing all must restore the file."""

import random

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt

from gradwire.nodes.document import graph_text
from support.canvas import shown

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
ALT, RIGHT = Qt.KeyboardModifier.AltModifier, Qt.MouseButton.RightButton
TYPED = ("dense 4", "relu", "add", "concat", "drop", "mse", "highway", "conv", "gated residual", "constant")
KEYS = [
    "M",
    "H",
    "L",
    "Q",
    "Shift+Q",
    "Shift+S",
    "Shift+X",
    "Shift+D",
    "Ctrl+X",
    "Ctrl+C",
    "Ctrl+V",
    "Ctrl+G",
    "Ctrl+Shift+G",
    "Ctrl+Left",
    "Ctrl+Z",
    "Ctrl+Y",
]
EDITS, MAX_NODES = 1000, 12


class Player:
    def __init__(self, user, seed):
        self.user, self.random = user, random.Random(seed)

    def anywhere(self):
        canvas = self.user.canvas
        return self.user.at(
            self.random.randrange(20, canvas.width() - 190), self.random.randrange(50, canvas.height() - 20)
        )

    def seen(self, place):
        within = (
            self.user.canvas.rect()
            .adjusted(10, 45, -10, -10)
            .contains(self.user.canvas.mapFrom(self.user.window, place))
        )
        return place if within and self.user.window.childAt(place) is self.user.canvas else self.anywhere()

    def node(self):
        names = sorted(self.user.scene.nodes)
        return self.seen(self.user.node(self.random.choice(names))) if names else self.anywhere()

    def port(self):
        ports = sorted(self.user.scene.ports_in(self.user.canvas.in_view), key=str)
        return (
            self.seen(self.user.on_scene(self.user.scene.port_position(self.random.choice(ports))))
            if ports
            else self.anywhere()
        )

    def wire(self):
        items = self.user.scene.wires_in(self.user.canvas.in_view)
        return (
            self.seen(self.user.on_scene(self.random.choice(items).path.pointAtPercent(0.5)))
            if items
            else self.anywhere()
        )

    def play(self):
        user, choose = self.user, self.random.choice
        names = sorted(user.scene.nodes)
        user.document.select(self.random.sample(names, min(len(names), choose([1, 1, 1, 2, 3]))))
        choose(
            [lambda: user.press(choose(["Del", "Shift+Del"]))] * (1 + 20 * (len(names) > MAX_NODES))
            + [lambda: user.press(choose(KEYS))] * 7
            + [lambda: user.press(choose(["Tab", "Tab", "R", "W", "F2", "N", "Ctrl+J"]))] * 4
            + [
                lambda: user.drag(
                    self.node(), choose([self.anywhere, self.wire])(), modifier=choose([ALT, Qt.NoModifier])
                ),
                lambda: user.drag(self.port(), choose([self.port, self.node, self.anywhere])()),
                lambda: user.drag(self.port(), self.port(), modifier=CONTROL),
                lambda: user.drag(self.anywhere(), self.anywhere(), RIGHT, modifier=choose([SHIFT, CONTROL])),
                lambda: user.drag(self.anywhere(), self.anywhere()) or user.press("Del"),
                lambda: user.drag(
                    self.node(), self.anywhere(), midway=lambda: user.press(choose(["Escape", "Ctrl+Z"]))
                ),
                lambda: user.double_click(choose([self.wire, self.node])()),
                lambda: user.press(choose(["F", "Alt+Up"])),
            ]
        )()
        if user.window.search_popup.isVisible() or user.canvas.text_editor.isVisible():
            is_search = user.window.search_popup.field.placeholderText().startswith(("Add", "Replace"))
            user.window.focusWidget().insertPlainText("é") if user.canvas.text_editor.isVisible() else None
            if user.window.search_popup.isVisible() and is_search:
                user.window.search_popup.field.setText(choose(TYPED))
            user.press(choose(["Return"] * 7 + ["Escape"]))
            user.window.search_popup.dismiss()
        user.canvas.toast.hide()
        user.canvas.setFocus()


def pixels(canvas):
    image = canvas.grab().toImage()
    return np.array(image.constBits()).astype(int)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.slow
def test_the_canvas_always_equals_the_document_and_all_is_undone(spirals, seed):
    document, player, saved = spirals.document, Player(spirals, seed), graph_text(spirals.graph).encode()
    # The panels have tests of their own, and painting every frame would take most of the time.
    spirals.window.workbench.docks["inspector"].close()
    spirals.window.setUpdatesEnabled(False)
    texts, edits = {0: saved.decode()}, 0
    while edits < EDITS:
        before = document.history.index(), graph_text(spirals.graph)
        player.play()
        text, index = shown(spirals)[0], document.history.index()
        assert text == before[1] or index != before[0]
        for step in range(before[0] + 1, index):  # A move and a deletion in one go.
            texts.pop(step, None)
        texts[index] = text
        edits += index != before[0]
    while document.history.canUndo():
        document.history.undo()
        assert graph_text(spirals.graph) == texts.get(document.history.index(), graph_text(spirals.graph))
    assert shown(spirals)[0].encode() == saved


@pytest.mark.slow
def test_the_kept_picture_equals_a_fresh_one(spirals):
    player, canvas = Player(spirals, 2), spirals.canvas

    def compare():
        kept = pixels(canvas)
        spirals.scene.invalidate()
        # Edges are smoothed a little differently where a patch ends.
        assert (np.abs(kept - pixels(canvas)) > 60).sum() < 40

    for _ in range(25):
        player.play()
        canvas.grab()
        canvas.pan_by(QPointF(player.random.randint(-40, 40), player.random.randint(-40, 40)))
        compare()
        spirals.drag(
            start := player.node(), start + QPoint(50, 30), midway=lambda: (compare(), spirals.press("Escape"))
        )
