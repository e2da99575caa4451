"""Where a passing message is placed."""

from PySide6.QtCore import QPoint, QRect

from support.canvas import card_on_screen


def test_a_message_keeps_off_the_cards_in_a_small_window(user):
    user.window.resize(1280, 720)
    user.window.files.new("fashion-cnn")
    user.settle()
    toast, cards = user.canvas.toast, [card_on_screen(user, name) for name in user.graph.nodes]
    user.document.informed.emit("A message that takes two lines. " * 4)
    place = QRect(toast.mapTo(user.window, QPoint()), toast.size())
    centred = place.translated(user.canvas.rect().center().x() - toast.geometry().center().x(), 0)
    assert any(map(centred.intersects, cards)) and not any(map(place.intersects, cards))
    assert user.canvas.rect().contains(toast.geometry())
