"""What a node's card says, and how it is painted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from ....nodes.declaration import Family, NodeType, SettingsError
from ....nodes.document import BLOCK_PREFIX, Container, Node, UserBlock
from ....nodes.document.blocks import is_ensemble
from ....nodes.document.cards import HEADER, ROW, WIDTH
from ....nodes.lowering import Problem
from ...authoring.main_settings import card_setting, value_text
from ...formatting import count_text
from ...inspection.pictures import Picture
from ..plots.thumbnails import paint_thumbnail
from ..state.document import Document
from ..widgets.painting import draw_box
from ..widgets.text_painting import (
    CENTER,
    LEFT,
    RIGHT,
    WRAPPED,
    draw_lines,
    draw_text,
    whole_width,
    write_text,
)
from ..widgets.theme import color, family_color, font
from .geometry import DETAIL_ZOOM, PADDING, PORT_RADIUS, CardLayout
from .setting_field import paint_resting_field

OVERHANG = 14
"""How far a card's ports and badge stand out."""
_MIN_PIXELS = 10
_SHEETS, _SHEET_OFFSET = 2, 6
"""How many cards show behind that of an ensemble, and how far each stands out. They must fit in the overhang."""


def legible_size(pixels: int, zoom: float) -> int:
    """Return a font's size, or a larger one if it could not be read at this zoom."""
    return pixels if zoom >= DETAIL_ZOOM else min(max(pixels, round(_MIN_PIXELS / zoom)), 28)


def _setting_text(kind: type[NodeType], settings: Mapping[str, Any], caption: str) -> str:
    if (info := card_setting(kind, settings)) is None:
        return ""
    return caption or f"{info.title.lower()} {value_text(info, settings.get(info.name, info.default))}"


def _caption(document: Document, path: str, node: Node, kind: type[NodeType], bypassed: bool) -> str:
    try:
        caption = kind.parse(document.analysis.resolved.get(path, node.settings)).caption()
    except SettingsError:
        caption = ""
    if bypassed:
        caption = "bypassed"
    elif node.settings.get("frozen") is True:
        caption = f"frozen · {caption}".removesuffix(" · ")
    return f"{kind.title} · {caption}".removesuffix(" · ") if node.label else caption


def _hint(kind: type[NodeType], members: int) -> str:
    if not issubclass(kind, UserBlock):
        return ""
    return f"Mean of {members} networks\nDouble-click to open" if members > 1 else "Double-click to open"


@dataclass(frozen=True)
class Card:
    """The texts and marks on a node's card, apart from those that change during a run."""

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
    setting: str = ""
    """What the field of its main setting says. Empty if it has none that can be changed here."""
    members: int = 1
    """Above 1 for an ensemble, which is drawn as a stack of cards."""
    hint: str = ""
    """What stands in the place of the thumbnail until there is one."""

    @classmethod
    def for_node(cls, document: Document, name: str, layout: CardLayout, problems: Sequence[Problem]) -> Card:
        """Describe the node with this id in the open level of the graph."""
        graph, path = document.place.graph, document.place.prefix + name
        node = graph.nodes[name]
        kind = graph.registry.get(node.type)
        if kind is None:
            return cls(layout, node.label or node.type, None, "unknown type", problems=tuple(problems))
        lowered, report = document.analysis.nodes.get(path), document.report_of(path)
        wire = next(iter(lowered.fragment.signals.values())).type if lowered and not layout.compact else None
        shape = str(wire) if wire else ""
        if not wire and kind.family is Family.DATA and not (report or problems):
            shape = "reading…"
        parameters = document.analysis.costs[path].parameters if lowered else 0
        count = count_text(parameters) if parameters else ""
        if report and report.rows:
            count = f"{report.rows['training'] + report.rows['validation']:,}"
        bypassed = bool(lowered and lowered.settings.bypass)
        caption, title = _caption(document, path, node, kind, bypassed), node.label or kind.title
        tag = name.removeprefix(f"{node.type.removeprefix(BLOCK_PREFIX)}_")
        repeats_title = not tag.isdecimal() and tag.replace("_", " ").removesuffix("s") in title.lower()
        block = lowered.settings if lowered else None
        members = block.copies if isinstance(block, UserBlock) and is_ensemble(block) else 1
        return cls(
            layout,
            f"{title} ›" if issubclass(kind, Container) else title,
            kind.family,
            caption,
            shape,
            count,
            bool(wire and len(wire.shape) == 3),
            tuple(problems),
            "" if repeats_title else tag,
            bypassed,
            _setting_text(kind, node.settings, caption) if document.place.editable else "",
            members,
            _hint(kind, members),
        )

    @property
    def word(self) -> str:
        """The tag, unless that is only a number."""
        return "" if self.tag.isdecimal() else self.tag

    @property
    def error(self) -> str:
        """The message of the node's first error, or an empty string."""
        return next((problem.message for problem in self.problems if problem.severity == "error"), "")


def paint_card(
    painter: QPainter,
    card: Card,
    zoom: float,
    selected: bool = False,
    picture: Picture | None = None,
    loss_text: str = "",
    badge: str = "",
) -> None:
    """Paint a card at the painter's origin, in as much detail as the zoom allows.

    `picture` is its thumbnail, `loss_text` a loss node's latest value, and `badge` the short name of a finding.
    """
    layout, tint = card.layout, family_color(card.family)
    alert_color = None
    if card.problems or badge:
        alert_color = color("error" if card.error else "warning")
    edge, pixels = (alert_color, 1.5) if alert_color else (color("raised"), 1)
    if selected:
        edge, pixels = color("accent"), 2
    painter.setOpacity(0.5 if card.bypassed else painter.opacity())
    for depth in range(min(card.members - 1, _SHEETS), 0, -1):
        offset = depth * _SHEET_OFFSET
        sheet = layout.card.adjusted(offset, offset, -offset, offset)
        draw_box(painter, sheet, 9, color("card"), QPen(color("muted", 110), 1))
    draw_box(painter, layout.card, 9, color("card"), QPen(edge, pixels / min(max(zoom, 0.4), 1)))
    if zoom >= DETAIL_ZOOM:
        tagged = _paint_heading(painter, card, tint)
        if not layout.collapsed:
            both = " · ".join(filter(None, (card.word, card.caption)))
            caption = (
                card.caption if tagged or (card.caption and whole_width(both, 11) > layout.picture.width()) else both
            )
            _paint_body(painter, card, caption, picture, loss_text, tint)
    else:
        _paint_briefly(painter, card, picture, loss_text, tint, legible_size(13, zoom))
    for (_, is_output), spot in layout.ports().items():
        painter.setPen(Qt.PenStyle.NoPen if is_output else QPen(color("muted"), 1.5))
        painter.setBrush(tint if is_output else color("canvas"))
        painter.drawEllipse(spot, PORT_RADIUS, PORT_RADIUS)
    if alert_color:
        _paint_badge(painter, alert_color, badge or "!")


def _paint_heading(painter: QPainter, card: Card, tint: QColor) -> bool:
    """Paint the title, and return whether there was room for the tag beside it."""
    draw_box(painter, QRectF(PADDING + 1, 14, 8, 8), 2, tint)
    heading = QRectF(26, 1, WIDTH - 35, HEADER)
    pixels = next((size for size in (13, 12, 11) if whole_width(card.title, size, True) < heading.width()), None)
    if pixels is None and " " in card.title.removesuffix(" ›"):
        draw_lines(painter, heading.adjusted(0, 3, 0, 0), card.title, font(11, True))
        return False
    face = font(pixels or 11, True)
    title = QFontMetrics(face).elidedText(card.title, Qt.TextElideMode.ElideMiddle, int(heading.width()))
    draw_text(painter, heading, title, face, "text")
    # Beside the title, since by the port it would be taken for a width.
    heading.adjust(QFontMetrics(face).horizontalAdvance(title) + 5, 1, 0, 0)
    if fits := whole_width(card.tag, 11) < heading.width():
        draw_text(painter, heading, card.tag, font(11), "muted")
    return fits


def _paint_body(
    painter: QPainter, card: Card, caption: str, picture: Picture | None, loss_text: str, tint: QColor
) -> None:
    layout = card.layout
    inputs = layout.inputs if layout.compact else layout.inputs[1:]
    for is_output, ports in ((False, inputs), (True, layout.outputs[1:])):
        for port in ports:
            row = QRectF(PADDING + 1, layout.port_offsets[port.name, is_output] - ROW / 2, WIDTH - 2 * PADDING - 2, ROW)
            draw_text(painter, row, port.label, font(11), "muted", RIGHT if is_output else LEFT)
    if layout.compact:
        row = QRectF(PADDING, HEADER, WIDTH - 2 * PADDING, ROW)
        draw_text(painter, row, loss_text, font(12, True), "validation", RIGHT)
        for index, port in reversed([*enumerate(layout.inputs)][1 if loss_text else 0 :]):
            if whole_width(port.label, 11) + 8 + whole_width(caption, 11) < row.width():
                draw_text(painter, row.translated(0, ROW * index), caption, font(11), "muted", RIGHT)
                break
    else:
        if card.setting:
            paint_resting_field(painter, caption or card.setting)
        else:
            draw_text(painter, QRectF(PADDING, 30, WIDTH - 2 * PADDING, 17), caption, font(11), "muted")
        draw_text(painter, layout.footer, card.shape, font(11), "text")
        draw_text(painter, layout.footer, card.count, font(11), "muted", RIGHT)
        _paint_picture(painter, card, picture, tint)


def _paint_briefly(
    painter: QPainter, card: Card, picture: Picture | None, loss_text: str, tint: QColor, pixels: int
) -> None:
    """Paint the title, the shape, and between them the picture or else the caption, as far as there is room."""
    room, face = card.layout.card.adjusted(PADDING, 5, -PADDING, -5), font(pixels, True)
    metrics, words = QFontMetrics(face), card.title.replace(" ›", "\N{NO-BREAK SPACE}›").split(" ")
    counts = range(len(words), 1, -1)
    fitting = (count for count in counts if metrics.horizontalAdvance(" ".join(words[:count])) <= room.width())
    count = len(words) if room.height() < 2 * metrics.height() else next(fitting, 1)
    for line in filter(None, (" ".join(words[:count]), " ".join(words[count:]))):
        squeezed = max(min(pixels, int(pixels * room.width() / (metrics.horizontalAdvance(line) + 2))), pixels * 3 // 4)
        row = QRectF(room.x(), room.y(), room.width(), metrics.height())
        draw_text(painter, row, line, font(squeezed, True), "text")
        room.setTop(room.top() + metrics.height())
    if room.height() >= metrics.height() and (text := loss_text or card.shape):
        squeezed = min(pixels, int(pixels * room.width() / (whole_width(text, pixels) + 2)))
        room.setBottom(room.bottom() - metrics.height())
        line_below = QRectF(room.x(), room.bottom(), room.width(), metrics.height())
        ink = "validation" if loss_text else "muted"
        draw_text(painter, line_below, text, font(max(squeezed, pixels * 3 // 4)), ink)
    if picture and room.height() > 36 and not card.layout.collapsed:
        area = QRectF(room.x(), room.y() + 4, room.width(), min(room.height() - 8, 72))
        paint_thumbnail(painter, area, picture, tint)
    elif room.height() > 7:
        draw_box(painter, QRectF(room.x(), room.y() + 3, room.width(), 5), 2, tint)
        room.setTop(room.top() + 10)
        small = max(11, pixels * 7 // 8)
        # That a block repeats or a node is bypassed says more than its id does.
        texts = (card.caption, card.word) if card.bypassed or card.caption[:1] == "×" else (card.word, card.caption)
        notes = (text for text in texts if text not in ("", card.shape) and whole_width(text, small) < room.width())
        if room.height() > small + 2:
            draw_text(painter, room, next(notes, ""), font(small), "muted")


def _paint_picture(painter: QPainter, card: Card, picture: Picture | None, tint: QColor) -> None:
    area = card.layout.picture
    if picture:
        paint_thumbnail(painter, area, picture, tint)
    elif card.problems and not card.shape and not card.error:
        first_sentence = card.problems[0].message.partition(". ")[0].removesuffix(".") + "."
        write_text(painter, area, first_sentence, font(11), "warning", WRAPPED | Qt.AlignmentFlag.AlignLeft)
    else:
        tiles = 3 if card.is_image else 1
        width = (area.width() - 3 * (tiles - 1)) / tiles
        for tile in range(tiles):
            box = QRectF(area.left() + tile * (width + 3), area.top(), width, area.height())
            draw_box(painter, box, 3, color("canvas", 110))
        if card.hint:
            write_text(painter, area, card.hint, font(11), "muted", WRAPPED | Qt.AlignmentFlag.AlignCenter)


def _paint_badge(painter: QPainter, tint: QColor, text: str) -> None:
    width = max(18, whole_width(text, 11, True) + 12)
    badge = QRectF(WIDTH - 14 - width, -9, width, 18)
    draw_box(painter, badge, 9, tint)
    draw_text(painter, badge, text, font(11, True), "on_accent", CENTER)
