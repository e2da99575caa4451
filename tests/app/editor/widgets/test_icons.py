"""The icons."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from gradwire import resources
from gradwire.app.editor.widgets.icons import paint_icon


def test_every_icon_paints_in_the_colour_that_it_is_given(themed):
    paths = list(resources.ICONS.glob("*.svg"))
    for path in paths:
        image = QImage(64, 64, QImage.Format.Format_ARGB32)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            painter.scale(4, 4)
            paint_icon(painter, path.stem, QPointF(), QColor("#ff8000"))
        pixels = {image.pixel(x, y) for x in range(0, 64, 2) for y in range(0, 64, 2)}
        assert {pixel for pixel in pixels if pixel >> 24 == 255} == {0xFFFF8000}, path.name
    assert len(paths) > 10
