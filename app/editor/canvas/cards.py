"""What a node's card says, and how it is painted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from ....nodes.declaration import Family, SettingsError
from ....nodes.document import BLOCK_PREFIX, Container
from ....nodes.document.cards import HEADER, ROW, WIDTH, Box
from ....nodes.lowering import Problem
from ...api.watching import Picture
from ..document import Document
from ..plots.pictures import paint_thumbnail
from ..plots.text import LEFT, RIGHT, draw_text
from ..theme import color, family_color, font
from ..wording import count_text
from .geometry import PADDING, PORT_RADIUS, CardLayout

_NOTE_WIDTH, _NOTE_HEIGHT = 230, 144
_DETAIL_ZOOM = 0.68
"""Below it, a card says less in larger letters."""
_LEAST_PIXELS = 10
_WRAPPED = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignLeft


def legible(pixels: int, zoom: float) -> int:
    """A font's size, or a larger one if it could not be read from that far."""
    return pixels if zoom >= _DETAIL_ZOOM else min(max(pixels, round(_LEAST_PIXELS / zoom)), 28)


def overhang(card: Box) -> Box:
    """All that may be painted for a card."""
    return Box(card.left - 40, card.top - 14, card.right + 40, card.bottom + _NOTE_HEIGHT + 50)


def underhang(area: Box) -> Box:
    """Where the cards lie for which something may be painted in an area."""
    return Box(area.left - 40, area.top - _NOTE_HEIGHT - 50, area.right + 40, area.bottom + 14)


@dataclass(frozen=True)
class Card:
    layout: CardLayout
    title: str
    family: Family | None
    caption: str = ""
    shape: str = ""
    count: str = ""
    is_image: bool = False
    problems: tuple[Problem, ...] = ()
    tag: str = ""
    """What tells its id from those of others of its type, since messages go by id."""
    bypassed: bool = False
    fix: str = field(default="", compare=False)
    """The label of the error's best fix, once that has been found."""

    @classmethod
    def of(cls, document: Document, name: str, layout: CardLayout, problems: Sequence[Problem]) -> Card:
        graph, path = document.place.graph, document.place.prefix + name
        node = graph.nodes[name]
        kind = graph.registry.get(node.type)
        if kind is None:
            return cls(layout, node.label or node.type, None, "unknown type", problems=tuple(problems))
        lowered, report = document.analysis.nodes.get(path), document.report_of(path)
        wire = next(iter(lowered.fragment.signals.values())).type if lowered and not layout.compact else None
        shape = str(wire) if wire else "reading…" if kind.family is Family.DATA and not (report or problems) else ""
        count = count_text(total) if lowered and (total := document.analysis.costs[path].parameters) else ""
        if report and report.rows:
            count = f"{report.rows['training'] + report.rows['validation']:,}"
        try:
            caption = kind.parse(document.analysis.resolved.get(path, node.settings)).caption()
        except SettingsError:
            caption = ""
        bypassed = bool(lowered and lowered.settings.bypass)
        caption = (
            "bypassed"
            if bypassed
            else f"frozen · {caption}".removesuffix(" · ")
            if node.settings.get("frozen") is True
            else caption
        )
        if node.label:
            caption = f"{kind.title} · {caption}".removesuffix(" · ")
        return cls(
            layout,
            (node.label or kind.title) + " ›" * issubclass(kind, Container),
            kind.family,
            caption,
            shape,
            count,
            bool(wire and len(wire.shape) == 3),
            tuple(problems),
            name.removeprefix(f"{node.type.removeprefix(BLOCK_PREFIX)}_"),
            bypassed,
        )

    @property
    def error(self) -> str:
        return next((problem.message for problem in self.problems if problem.severity == "error"), "")

    def note(self) -> QRectF:
        """Where the error's message stands, under the card."""
        if not self.error:
            return QRectF()
        text = QFontMetrics(font(11)).boundingRect(QRect(0, 0, _NOTE_WIDTH - 18, 1000), _WRAPPED, self.error)
        return QRectF(
            (WIDTH - _NOTE_WIDTH) / 2, self.layout.card.bottom() + 7, _NOTE_WIDTH, min(text.height() + 14, _NOTE_HEIGHT)
        )

    def button(self) -> QRectF:
        """Where the fix is offered, under the message."""
        if not self.fix:
            return QRectF()
        text = QFontMetrics(font(11, True)).boundingRect(QRect(0, 0, _NOTE_WIDTH - 18, 1000), _WRAPPED, self.fix)
        return QRectF(self.note().left(), self.note().bottom() + 4, _NOTE_WIDTH, min(text.height() + 10, 38))


def paint_card(
    painter: QPainter,
    card: Card,
    zoom: float,
    selected: bool = False,
    picture: Picture | None = None,
    figure: str = "",
    badge: str = "",
) -> None:
    """`figure` is a loss's latest value, and `badge` a finding."""
    layout, tint = card.layout, family_color(card.family)
    trouble = color("error") if card.error else color("warning") if card.problems or badge else None
    edge, pixels = (color("accent"), 2) if selected else (trouble, 1.5) if trouble else (color("raised"), 1)
    painter.setOpacity(0.5 if card.bypassed else painter.opacity())
    painter.setPen(QPen(edge, pixels / min(max(zoom, 0.4), 1)))
    painter.setBrush(color("card"))
    painter.drawRoundedRect(layout.card, 9, 9)
    if zoom >= _DETAIL_ZOOM:
        _paint_heading(painter, card, tint)
        if not layout.collapsed:
            _paint_body(painter, card, picture, figure, tint)
    else:
        _paint_briefly(painter, card, picture, figure, tint, legible(13, zoom))
    for (_, is_output), spot in layout.ports().items():
        painter.setPen(Qt.PenStyle.NoPen if is_output else QPen(color("muted"), 1.5))
        painter.setBrush(tint if is_output else color("canvas"))
        painter.drawEllipse(spot, PORT_RADIUS, PORT_RADIUS)
    if trouble:
        _paint_trouble(painter, card, trouble, badge or "!")


def _paint_heading(painter: QPainter, card: Card, tint: QColor) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(tint)
    painter.drawRoundedRect(QRectF(PADDING + 1, 14, 8, 8), 2, 2)
    heading = QRectF(26, 1, WIDTH - 35, HEADER)
    sizes = (font(size, True) for size in (13, 12, 11))
    face = next(
        (one for one in sizes if QFontMetrics(one).horizontalAdvance(card.title) < heading.width()), font(11, True)
    )
    title = QFontMetrics(face).elidedText(card.title, Qt.TextElideMode.ElideMiddle, int(heading.width()))
    draw_text(painter, heading, title, face, "text")
    heading.setLeft(min(heading.left() + QFontMetrics(face).horizontalAdvance(title) + 4, heading.right()))
    if QFontMetrics(font(11)).horizontalAdvance(card.tag) < heading.width():
        draw_text(painter, heading, card.tag, font(11), "muted", RIGHT)


def _paint_body(painter: QPainter, card: Card, picture: Picture | None, figure: str, tint: QColor) -> None:
    layout = card.layout
    for is_output, ports in ((False, layout.inputs[not layout.compact :]), (True, layout.outputs[1:])):
        for port in ports:
            row = QRectF(PADDING + 1, layout.levels[port.name, is_output] - ROW / 2, WIDTH - 2 * PADDING - 2, ROW)
            draw_text(painter, row, port.label, font(11), "muted", RIGHT if is_output else LEFT)
    if layout.compact:
        row = QRectF(PADDING, HEADER, WIDTH - 2 * PADDING, ROW)
        draw_text(painter, row, figure, font(12, True), "validation", RIGHT)
        taken = QFontMetrics(font(11)).horizontalAdvance(layout.inputs[-1].label) + 8
        words = card.caption or card.tag * (not card.tag.isdecimal())
        draw_text(
            painter, row.adjusted(taken, ROW, 0, ROW), words if layout.inputs[1:] else "", font(11), "muted", RIGHT
        )
    else:
        draw_text(painter, QRectF(PADDING, 30, WIDTH - 2 * PADDING, 17), card.caption, font(11), "muted")
        draw_text(painter, layout.footer, card.shape, font(11), "text")
        draw_text(painter, layout.footer, card.count, font(11), "muted", RIGHT)
        _paint_picture(painter, card, picture, tint)


def _paint_briefly(
    painter: QPainter, card: Card, picture: Picture | None, figure: str, tint: QColor, pixels: int
) -> None:
    """The title on up to two lines, the shape, and the picture if there is room between them."""
    room, face = card.layout.card.adjusted(PADDING, 5, -PADDING, -5), font(pixels, True)
    metrics, words = QFontMetrics(face), card.title.split(" ")
    fitting = (
        count
        for count in range(len(words), 1, -1)
        if metrics.horizontalAdvance(" ".join(words[:count])) <= room.width()
    )
    count = len(words) if room.height() < 2 * metrics.height() else next(fitting, 1)
    for line in filter(None, (" ".join(words[:count]), " ".join(words[count:]))):
        squeezed = max(min(pixels, int(pixels * room.width() / (metrics.horizontalAdvance(line) + 2))), pixels * 3 // 4)
        draw_text(
            painter, QRectF(room.x(), room.y(), room.width(), metrics.height()), line, font(squeezed, True), "text"
        )
        room.setTop(room.top() + metrics.height())
    if room.height() >= metrics.height() and (text := figure or card.shape):
        squeezed = min(pixels, int(pixels * room.width() / (QFontMetrics(font(pixels)).horizontalAdvance(text) + 2)))
        room.setBottom(room.bottom() - metrics.height())
        line_below = QRectF(room.x(), room.bottom(), room.width(), metrics.height())
        draw_text(painter, line_below, text, font(max(squeezed, pixels * 3 // 4)), "validation" if figure else "muted")
    if picture and room.height() > 36 and not card.layout.collapsed:
        paint_thumbnail(
            painter, QRectF(room.x(), room.y() + 4, room.width(), min(room.height() - 8, 72)), picture, tint
        )
    elif room.height() > 7:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint)
        painter.drawRoundedRect(QRectF(room.x(), room.y() + 3, room.width(), 5), 2, 2)


def _paint_picture(painter: QPainter, card: Card, picture: Picture | None, tint: QColor) -> None:
    area = card.layout.picture
    if picture:
        paint_thumbnail(painter, area, picture, tint)
    elif card.problems and not card.shape and not card.error:
        painter.setFont(font(11))
        painter.setPen(color("warning"))
        painter.drawText(area, _WRAPPED, card.problems[0].message.partition(". ")[0].removesuffix(".") + ".")
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("canvas", 110))
        tiles = 3 if card.is_image else 1
        width = (area.width() - 3 * (tiles - 1)) / tiles
        for tile in range(tiles):
            painter.drawRoundedRect(QRectF(area.left() + tile * (width + 3), area.top(), width, area.height()), 3, 3)


def _paint_trouble(painter: QPainter, card: Card, tint: QColor, text: str) -> None:
    badge = QRectF(
        QPointF(WIDTH - 14 - max(18, QFontMetrics(font(11, True)).horizontalAdvance(text) + 12), -9),
        QPointF(WIDTH - 14, 9),
    )
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(tint)
    painter.drawRoundedRect(badge, 9, 9)
    draw_text(painter, badge, text, font(11, True), "on_accent", Qt.AlignmentFlag.AlignCenter)
    if card.error:
        painter.setPen(QPen(tint, 1))
        painter.setBrush(color("panel", 240))
        painter.drawRoundedRect(card.note(), 7, 7)
        painter.setFont(font(11))
        painter.setPen(color("text"))
        painter.drawText(card.note().adjusted(9, 7, -9, -7), _WRAPPED, card.error)
    if card.error and card.fix:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color("accent"))
        painter.drawRoundedRect(card.button(), 7, 7)
        painter.setFont(font(11, True))
        painter.setPen(color("on_accent"))
        centred = Qt.TextFlag.TextWordWrap | Qt.AlignmentFlag.AlignCenter
        painter.drawText(card.button().adjusted(9, 2, -9, -2), centred, card.fix)
