"""The pyqtgraph view of a chart: its layout, and the range that it shows."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainterPath, QPen
from PySide6.QtWidgets import QWidget

from ...widgets.text_painting import LEFT
from ...widgets.theme import color, shown_theme
from .. import zoom_buttons
from ..geometry import CoordinateSystem, home_spans
from ..notes import NOTE_LINE_HEIGHT, note_lines
from ..spec import Axis, ChartLayer, ChartSpec, Image, Span
from .axes import ChartAxis, GridLines, text_width
from .color_bar import ColorBar
from .items import DrawingSpace, LayerItems
from .labels import PlacedText, TextOverlay, place_labels
from .legend import ROW_HEIGHT, Legend
from .view_box import ChartViewBox

_TITLE_ROOM, _HEADING_ROOM = 15, 24
_DEEPEST_ZOOM, _WIDEST_ZOOM = 1e-5, 20
"""The least and most that may be in view, as multiples of the whole chart."""


def _length(span: Span) -> float:
    return span[1] - span[0]


def _within_limits(span: Span, before: Span, home: Span) -> Span:
    """Keep a zoom within reason, and some of the chart in view."""
    is_too_deep = _length(span) < max(_DEEPEST_ZOOM * _length(home), 1e-12 * abs(span[1]))
    if is_too_deep or _length(span) > max(_WIDEST_ZOOM * _length(home), _length(before) * 1.001):
        return before
    spare = 0.9 * _length(span)
    low = min(max(span[0], home[0] - spare), home[1] + spare - _length(span))
    return low, low + _length(span)


def _is_near(span: Span, home: Span) -> bool:
    return max(abs(span[0] - home[0]), abs(span[1] - home[1])) < 0.005 * _length(home)


def _joined(first: Span, second: Span) -> Span:
    return min(first[0], second[0]), max(first[1], second[1])


def _widened(span: Span, length: float) -> Span:
    middle = (span[0] + span[1]) / 2
    return middle - length / 2, middle + length / 2


def _has_grid(axis: Axis, by_default: bool) -> bool:
    if axis.grid is not None:
        return axis.grid
    return by_default and axis.visible and not axis.names


class ChartRenderer(pg.GraphicsView):  # type: ignore[misc]
    """Lays out and draws a `ChartSpec`, on the screen or for a file. Its scene's coordinates are its pixels."""

    zoomed = Signal()
    pointed = Signal(object)
    """The pointer's position, or None while it drags."""

    def __init__(self, parent: QWidget | None = None, *, for_export: bool = False) -> None:
        super().__init__(parent, background=None)
        self._for_export = for_export
        self.zoom: tuple[Span | None, Span | None] = None, None
        self.coords = CoordinateSystem(Axis(), Axis(), (0, 1), (0, 1), QRectF())
        self._spec: ChartSpec | None = None
        self._hidden: Collection[str] = ()
        self._layers: Sequence[ChartLayer] = ()
        self._home: tuple[Span, Span] = (0, 1), (0, 1)
        self._whole: tuple[Span, Span] = self._home
        """The ranges of all the data, where `_home` may be of the part that is zoomed into."""
        self._drawn: object = None
        self.box = ChartViewBox()
        self.legend, self.texts = Legend(), TextOverlay()
        self.grid = GridLines(snaps=not for_export)
        self.x_axis = ChartAxis("bottom", for_export=for_export)
        self.y_axis = ChartAxis("left", for_export=for_export)
        for item in (self.box, self.x_axis, self.y_axis, self.legend, self.texts, self.grid):
            self.scene().addItem(item)
        self.color_bar, self._items = ColorBar(self.scene()), LayerItems(self.box)
        for axis in (self.x_axis, self.y_axis):
            axis.linkToView(self.box)
        self.box.sigRangeChangedManually.connect(self._follow_gesture)
        self.box.double_clicked.connect(self.reset_zoom)
        # The chart takes the keys and the context menu, and the window takes dropped files.
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAcceptDrops(False)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)

    def draw(self, spec: ChartSpec, hidden: Collection[str]) -> None:
        """Show a chart without the layers of some names."""
        self._spec, self._hidden = spec, hidden
        self.box.zooms_y = not spec.follows_zoom
        self._layers = [layer for layer in spec.layers if layer.name not in hidden]
        if self._for_export:
            self._layers = [layer for layer in self._layers if layer.saved]
        self._home = home_spans(spec, self._layers)
        if spec.follows_zoom and self.zoom[0]:
            self._whole = self._home[0], _joined(self._whole[1], self._home[1])
        else:
            self._whole = self._home
        self._lay_out()
        if self._for_export:
            self._draw_in_pixels(spec)
            return
        drawn = spec, frozenset(hidden), shown_theme(), self.devicePixelRatioF()
        if drawn != self._drawn:
            self._drawn = drawn
            self.setBackground(color("panel"))
            self._items.draw(self._layers, DrawingSpace(spec.x, spec.y, self.devicePixelRatioF()))

    def _draw_in_pixels(self, spec: ChartSpec) -> None:
        """The axes keep the data's ranges, while the box shows pixels."""
        for signal in (self.box.sigXRangeChanged, self.box.sigYRangeChanged, self.box.sigResized):
            signal.disconnect()
        self.box.invertX(False)
        self.box.invertY(True)
        self.box.setRange(self.coords.area, padding=0)
        self._items.draw(self._layers, DrawingSpace(spec.x, spec.y, pixels=self.coords))
        # Some programs ignore an SVG file's clipping, so what lies outside the box is also covered with white.
        margins = QPainterPath()
        margins.addRect(QRectF(0, 0, self.width(), self.height()))
        margins.addRect(self.coords.area)
        self.scene().addPath(margins, QPen(Qt.PenStyle.NoPen), Qt.GlobalColor.white).setZValue(-50)

    def reset_zoom(self) -> None:
        """Show all the data again."""
        self.zoom = None, None
        self._lay_out()
        self.zoomed.emit()

    def _follow_gesture(self, moved: Sequence[bool]) -> None:
        """Note the range that the user has chosen. An axis that was not moved goes on following the data."""
        assert self._spec is not None
        spans: list[Span | None] = []
        befores = self.coords.x_span, self.coords.y_span
        for axis, (low, high) in enumerate(self.box.viewRange()):
            if moved[axis] or self._spec.square:
                spans.append(_within_limits((low, high), befores[axis], self._whole[axis]))
            else:
                spans.append(self.zoom[axis])
        is_home = all(span is None or _is_near(span, home) for span, home in zip(spans, self._whole, strict=True))
        self.zoom = (None, None) if is_home else (spans[0], spans[1])
        if not self._spec.follows_zoom:
            self._lay_out()
        self.zoomed.emit()

    def _arrange_head(self, spec: ChartSpec, room: QRectF, texts: list[PlacedText]) -> float:
        """Place the title or caption, and the legend. Returns where they end."""
        top, indent, layers = room.top(), 0.0, spec.layers
        if self._for_export:
            texts.append(PlacedText(spec.title, QRectF(room.left(), top, room.width(), 18), "text", 13, True, LEFT))
            top, layers = top + _HEADING_ROOM, self._layers
        elif spec.caption:
            texts.append(PlacedText(spec.caption, QRectF(room.left(), top, room.width(), ROW_HEIGHT), align=LEFT))
            indent = text_width(spec.caption) + 16
        legend_room = QRectF(room.left(), top, room.width(), room.height() * (0.3 if self._for_export else 0.22))
        if not self._for_export:
            legend_room.setRight(legend_room.right() - zoom_buttons.RESERVED_WIDTH)
        rows = self.legend.arrange(layers, self._hidden, legend_room, indent)
        if indent:
            rows = max(rows, 1)
        return top + rows * ROW_HEIGHT + (6 if spec.y.visible or rows else 0)

    def _arrange_note(self, spec: ChartSpec, room: QRectF, texts: list[PlacedText]) -> float:
        """Place the note at the foot. Returns where it begins."""
        lines = note_lines(spec.note, room.width())
        top = room.bottom() - NOTE_LINE_HEIGHT * len(lines)
        for place, line in enumerate(lines):
            area = QRectF(room.left(), top + place * NOTE_LINE_HEIGHT, room.width(), NOTE_LINE_HEIGHT)
            texts.append(PlacedText(line, area, align=LEFT))
        return top - 2 if lines else top

    def _is_titled(self, axis: Axis) -> bool:
        return axis.visible and bool(axis.title) and (axis.titled_on_screen or self._for_export)

    def _fit(self, spec: ChartSpec, area: QRectF) -> tuple[QRectF, Span, Span]:
        """The area and ranges to show. A square chart shrinks to its data, or shows more of it while zoomed."""
        x_span, y_span = self.zoom[0] or self._home[0], self.zoom[1] or self._home[1]
        if not spec.square:
            return area, x_span, y_span
        pixels_a_unit = min(area.width() / _length(x_span), area.height() / _length(y_span))
        if any(self.zoom) and not self._for_export:
            return area, _widened(x_span, area.width() / pixels_a_unit), _widened(y_span, area.height() / pixels_a_unit)
        fitted = QRectF(0, 0, _length(x_span) * pixels_a_unit, _length(y_span) * pixels_a_unit)
        fitted.moveCenter(area.center())
        return fitted, x_span, y_span

    def _lay_out(self) -> None:
        assert self._spec is not None
        spec, whole = self._spec, QRectF(0, 0, self.width(), self.height())
        texts: list[PlacedText] = []
        room = whole.adjusted(14, 10, -14, -8) if self._for_export else whole.adjusted(14, 3, -10, -3)
        room.setTop(self._arrange_head(spec, room, texts))
        room.setBottom(self._arrange_note(spec, room, texts))
        if self._is_titled(spec.y):
            room.setLeft(room.left() + _TITLE_ROOM)
        if self._is_titled(spec.x):
            room.setBottom(room.bottom() - _TITLE_ROOM)
        scales = [layer.scale for layer in self._layers if isinstance(layer, Image) and layer.scale]
        scale = next((scale for scale in reversed(scales) if scale.bar), None)
        if scale:  # The texts at the ends of its bar reach beyond the area.
            room.adjust(0, 0 if spec.y.visible else 4, 0, 0 if spec.x.visible else -4)

        # The ticks depend on the area, and the area on the room that the ticks take. Two rounds settle both.
        left = bottom = right = 0.0
        area, x_span, y_span = self._fit(spec, room.adjusted(30, 0, 0, -20).normalized())
        for _ in range(2):
            if spec.y.visible:
                left = self.y_axis.choose_ticks(spec.y, y_span, area.height(), room.width() * spec.y.name_share)
            if spec.x.visible:
                bottom = self.x_axis.choose_ticks(spec.x, x_span, area.width(), max(room.height() * 0.3, 40))
            right = self.color_bar.measure(scale, area.height())
            if spec.x.visible and self.x_axis.ticks and not self.x_axis.slanted:
                right = max(right, self._overhang(area, x_span))
            inner = room.adjusted(left, 0, -right, -bottom)
            inner.setSize(inner.size().expandedTo(QRectF(0, 0, 10, 10).size()))
            area, x_span, y_span = self._fit(spec, inner)

        self.coords = CoordinateSystem(spec.x, spec.y, x_span, y_span, area)
        self._place_items(spec, left, bottom)
        if self._is_titled(spec.y):
            spot = QRectF(area.left() - left - _TITLE_ROOM - 2, room.top(), _TITLE_ROOM, room.height() - bottom)
            texts.append(PlacedText(spec.y.title, spot, upright=True))
        if self._is_titled(spec.x):
            spot = QRectF(0, area.bottom() + bottom, min(text_width(spec.x.title) + 2, whole.width() - 8), _TITLE_ROOM)
            spot.moveLeft(max(4, min(area.center().x() - spot.width() / 2, whole.width() - 4 - spot.width())))
            texts.append(PlacedText(spec.x.title, spot))
        texts += [*self.color_bar.place(area), *place_labels(self._layers, self.coords, self.legend.spare_room)]
        self.texts.set_texts(texts, whole)

    def _overhang(self, area: QRectF, x_span: Span) -> float:
        """How far the last tick's text would reach beyond the chart's margin."""
        place, text = self.x_axis.ticks[-1]
        to_edge = (x_span[1] - place) / _length(x_span) * area.width()
        return max(0.0, text_width(text) / 2 - to_edge - 5)

    def _place_items(self, spec: ChartSpec, left: float, bottom: float) -> None:
        coords, area = self.coords, self.coords.area
        self.box.setGeometry(area)
        self.box.invertX(spec.x.inverted)
        self.box.invertY(spec.y.inverted)
        self.box.setRange(xRange=coords.x_span, yRange=coords.y_span, padding=0)
        self.box.updateMatrix()  # pyqtgraph would do so while painting, and then paint a second time.
        has_image = any(isinstance(layer, Image) for layer in self._layers)
        self.x_axis.setVisible(spec.x.visible)
        self.y_axis.setVisible(spec.y.visible)
        self.x_axis.place(QRectF(area.left(), area.bottom(), area.width(), bottom))
        self.y_axis.place(QRectF(area.left() - left, area.top(), left, area.height()))
        self.grid.set_ticks(
            coords,
            self.x_axis.ticks if _has_grid(spec.x, False) else [],
            self.y_axis.ticks if _has_grid(spec.y, not has_image) else [],
        )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self.pointed.emit(None if event.buttons() else QPointF(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)
