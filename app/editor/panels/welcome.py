"""The first page: the templates."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QScrollArea, QWidget

from ....nodes.document import Graph
from ...api.graphs import load_template, template_names
from ..canvas.geometry import CardLayout, wire_path
from ..files import Files
from ..plots.text import draw_text
from ..theme import color, family_color, font
from .widgets import button, column, label, row

_COLUMNS = 4
_ELIDE = Qt.TextElideMode.ElideRight


class TemplateTile(QPushButton):
    """A template's name and summary under a miniature of its graph."""

    def __init__(self, name: str, graph: Graph) -> None:
        super().__init__()
        self._name, self._graph = name, graph
        self.setProperty("role", "tile")
        self.setFixedSize(250, 240)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(name)
        self.setAccessibleDescription(graph.description)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_text(painter, QRectF(16, 138, 218, 26), self._name, font(15, True), "text")
            painter.setFont(font(13))
            painter.setPen(color("muted"))
            summary = painter.fontMetrics().elidedText(self._graph.description.partition(". ")[0], _ELIDE, 740)
            painter.drawText(QRectF(16, 164, 218, 72), Qt.TextFlag.TextWordWrap, summary.removesuffix("."))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(color("canvas"))
            painter.drawRoundedRect(QRectF(8, 8, 234, 120), 6, 6)
            self._paint_graph(painter, QRectF(20, 18, 210, 100))

    def _paint_graph(self, painter: QPainter, area: QRectF) -> None:
        graph, bounds = self._graph, QRectF()
        layouts = {name: CardLayout(*graph.ports(node)) for name, node in graph.nodes.items()}
        corners = {name: QPointF(*node.position) for name, node in graph.nodes.items()}
        for name, layout in layouts.items():
            bounds = bounds.united(layout.card.translated(corners[name]))
        scale = min(area.width() / bounds.width(), area.height() / bounds.height())
        painter.translate(area.center())
        painter.scale(scale, scale)
        painter.translate(-bounds.center())
        for wire in graph.wires:
            start = corners[wire.source] + layouts[wire.source].ports()[wire.source_port, True]
            end = corners[wire.target] + layouts[wire.target].ports()[wire.target_port, False]
            painter.strokePath(
                wire_path(start, end, early=wire.target_port == "target"), QPen(color("wire"), 1.2 / scale)
            )
        for name, layout in layouts.items():
            painter.setBrush(family_color(graph.registry[graph.nodes[name].type].family))
            painter.drawRoundedRect(layout.card.translated(corners[name]), 4 / scale, 4 / scale)


class Welcome(QFrame):
    def __init__(self, files: Files, go_back: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("welcome")
        self.tiles = {name: TemplateTile(name, load_template(name)) for name in template_names()}
        shelf, scroller = QWidget(), QScrollArea(widgetResizable=True)
        shelf.setObjectName("welcome")
        grid = QGridLayout(shelf)
        grid.setContentsMargins(0, 0, 8, 0)
        grid.setSpacing(16)
        for place, (name, tile) in enumerate(self.tiles.items()):
            tile.clicked.connect(partial(lambda chosen, *_: files.new(chosen), name))
            grid.addWidget(tile, *divmod(place, _COLUMNS))
        scroller.setWidget(shelf)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setFixedWidth(shelf.sizeHint().width() + scroller.verticalScrollBar().sizeHint().width())
        self.empty = button("Empty canvas", files.new)
        self.back = button("Back to the open graph", go_back)
        others = row(
            None,
            button("Start from a file…", files.new_from_data),
            button("Start from a folder…", partial(files.new_from_data, folder=True)),
            button("Download data…", files.download),
            self.empty,
            button("Open a file…", files.open),
            self.back,
            None,
            spacing=8,
        )
        heading = (
            label("Gradwire", "banner"),
            label(
                "Choose a network or drop a table or a folder of photos here, press Train, and watch it learn.", "muted"
            ),
        )
        row(self, None, column(None, 20, *heading, 10, others, 10, scroller, spacing=6), None, margins=(16, 16))
        self.back.hide()
