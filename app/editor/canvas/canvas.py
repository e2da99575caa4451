"""The canvas widget: it turns mouse events into gestures."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QCursor,
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip

from ....nodes.document import SetPoints
from ....nodes.document.cards import Box
from ..state import block_edits
from ..state.catalog import CatalogItem
from ..state.document import Document
from ..state.places import PortAddress
from ..state.run_session import RunSession
from ..widgets.painting import use_fill
from ..widgets.text import tooltip
from ..widgets.theme import color
from ..widgets.timers import repeating_timer
from ..widgets.toast import Toast
from .breadcrumb import Breadcrumb
from .callouts import Callout, paint_callout, place_callouts
from .geometry import PORT_RADIUS, rectangle
from .gestures import BoxSelect, Cut, Gesture, Pan, PressFixButton, Reroute, Stroke, with_point
from .minimap import Minimap
from .moving import DragFromPalette, MoveNodes, MovePoint, ResizeAnnotation
from .overlays import covered_pixels, name_width, paint_overlays
from .scene_view import SceneView
from .setting_field import field_area, paint_hovered_field
from .text_editing import TextEditor
from .tooltips import tooltip_at
from .wiring import DragSources, DragWire

_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
_ALT = Qt.KeyboardModifier.AltModifier
_LEFT, _RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


class Canvas(SceneView):
    """The widget in which the graph is edited. It turns the mouse and the keys into selections and gestures."""

    search_requested = Signal(QPointF, object)
    """Asks for the node search, with a point in the scene and the port that a wire was drawn from, if one was."""
    menu_requested = Signal(QPoint)
    """Asks for the context menu at a point on the screen."""
    setting_requested = Signal(str, QPoint)
    """The node whose main setting was clicked, and the point of the canvas under that field."""

    def __init__(self, document: Document, session: RunSession) -> None:
        super().__init__(document, session)
        self._document = document
        self._notice = ""
        self.gesture: Gesture | None = None
        self.snap_to_grid = False
        self._armed: type[Stroke] | None = None
        self._button = Qt.MouseButton.NoButton
        self._modifiers = Qt.KeyboardModifier.NoModifier
        self._pointer: QPointF | None = None
        self._hovered: PortAddress | None = None
        self._hovered_field: str | None = None
        """The node whose main setting is shown as a field, since the pointer is on its card."""
        self._space_held = False
        self.callouts: list[Callout] = []
        """The callouts as they were last painted."""
        self._prefix = ""
        self._saved_views: dict[str, tuple[QPointF, float]] = {}
        """The centre and zoom with which the user left each other level of the graph, by its prefix."""
        self.breadcrumb = Breadcrumb(document, self)
        self.minimap = Minimap(self)
        self.toast = Toast(self, self._covered_pixels)
        self.text_editor = TextEditor(self)
        self._edge_timer = repeating_timer(self, self._pan_at_edge, 16)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(320, 200)
        self.setAccessibleName("Canvas")
        self.setMouseTracking(True)
        document.moved.connect(self._on_moved)
        document.replaced.connect(self._on_replaced)
        document.edited.connect(self._on_edit)
        document.revealed.connect(self.show_node)
        document.selection_changed.connect(self._announce_selection)
        document.saved.connect(self.update)
        document.refused.connect(self.toast.show_error)
        document.informed.connect(self.toast.show_message)
        session.state.cleared.connect(self.toast.hide_error)
        session.state.cleared.connect(lambda: self._drop_prompt() if session.state.active else None)
        state = session.state
        state.changed.connect(lambda: self._show_notice(session.live_edits.notice if state.active else ""))

    @property
    def _name_width(self) -> float:
        return self.breadcrumb.width() if self._document.place.prefix else name_width(self)

    def _covered_pixels(self, area: QRect) -> int:
        others = [callout.area for callout in self.callouts]
        if self.minimap.isVisible():
            others.append(QRectF(self.minimap.geometry()))
        return covered_pixels(self, QRectF(area), others, self._name_width, self._notice)

    def _drop_prompt(self) -> None:
        if "Press Train" in self.toast.text():
            self.toast.hide()

    def _show_notice(self, notice: str) -> None:
        if notice != self._notice:
            self._notice = notice
            self.update()

    def _on_moved(self) -> None:
        if not self.keeps_fitted:
            self._saved_views[self._prefix] = rectangle(self.in_view).center(), self.zoom
        self._on_edit()
        self._prefix = self._document.place.prefix
        if view := self._saved_views.pop(self._prefix, None):
            self.centre_on(*view)
        if not (view and self.scene.node_index.intersecting(self.in_view)):
            (self.fit_readable if self._prefix else self.fit)()

    def _on_replaced(self) -> None:
        self._saved_views.clear()
        self.fit()

    def _on_edit(self) -> None:
        self.text_editor.finish_editing(keep=False)
        self._end_gesture()
        self.keeps_fitted = False
        self.callouts = []
        self._hovered = self._hovered_field = None

    def _announce_selection(self) -> None:
        item = self.scene.nodes.get(self._document.selected[-1]) if self._document.selected else None
        text = f"{item.name}, {item.card.title}, {item.card.shape} {item.card.error}" if item else ""
        self.setAccessibleDescription(text)

    def show_node(self, name: str) -> None:
        """Pan and zoom until a node can be read."""
        self.bring_into_view(self.scene.nodes[name].box, readable=True)

    def _move_gesture(self, point: QPointF) -> None:
        if self.gesture:
            # Ctrl turns snapping on while it is off, and off while it is on.
            self.gesture.follow(point, self.snap_to_grid != bool(self._modifiers & _CONTROL))

    @property
    def pointer(self) -> QPointF:
        """The pointer's position in the scene. While it is outside the canvas, a point in view stands in for it."""
        if self._pointer is not None and self.rect().contains(self._pointer.toPoint()):
            return self.to_scene(self._pointer)
        return self.to_scene(QPointF(self.width(), self.height()) / 4)

    def arm(self, stroke: type[Stroke]) -> None:
        """Make the next drag a stroke of this kind."""
        self._armed = stroke
        self.setFocus()
        self.setCursor(stroke.cursor)
        self.toast.show_message("Drag across the wires. Escape cancels.")

    def start_move(self) -> None:
        """Have the selection follow the pointer until the next click."""
        names, notes = self._document.selected, self._document.selected_annotations
        if not (names or notes):
            self._document.refused.emit("Select what to move first.")
            return
        self.setFocus()
        start = self.pointer if self.underMouse() else self.to_scene(QPointF(self.mapFromGlobal(QCursor.pos())))
        pressed = names[-1] if names else self.scene.annotations[notes[-1]]
        self.gesture = MoveNodes(self, start, pressed, self._click_card)
        self._button = _LEFT

    def drag_from_palette(self, key: str, item: CatalogItem, on_screen: QPoint) -> None:
        """Show where a node from the palette would land, if the pointer is over the canvas."""
        local = QPointF(self.mapFromGlobal(on_screen))
        if not self.rect().contains(local.toPoint()):
            self._end_gesture()
            return
        self.gesture = self.gesture or DragFromPalette(self, self.to_scene(local), key, item)
        self._move_gesture(self.to_scene(local))
        self.update()

    def _end_gesture(self) -> Gesture | None:
        gesture, self.gesture, self._armed = self.gesture, None, None
        if gesture:
            self._edge_timer.stop()
            self.scene.end_preview()
            self.unsetCursor()
        return gesture

    def finish_gesture(self) -> None:
        """End the gesture that is under way, and make its edit."""
        if gesture := self._end_gesture():
            gesture.finish()

    def cancel_gesture(self) -> None:
        """End the gesture that is under way without an edit. Text that is being typed is kept."""
        self._end_gesture()
        self.text_editor.finish_editing()

    def _fix_at(self, point: QPointF) -> str | None:
        """Return the node whose quick fix has its button at a point."""
        pixel, fixes = self.from_scene(point), self.scene.quick_fixes.fixes
        return next((one.node for one in self.callouts if one.node in fixes and one.button.contains(pixel)), None)

    def setting_field(self, name: str) -> QRectF | None:
        """Return where in the scene a node's main setting can be clicked, if it has one."""
        item = self.scene.nodes[name]
        area = field_area(item.layout, self.zoom)
        return area.translated(*item.box.corner) if area and item.card.setting else None

    def _is_on_setting(self, point: QPointF) -> bool:
        name = self.scene.node_at(point)
        area = self.setting_field(name) if name else None
        return area is not None and area.contains(point)

    def _click_card(self, name: str, point: QPointF) -> None:
        """Select a node alone and, if the click was on its main setting, ask for that."""
        self._document.select([name])
        if (area := self.setting_field(name)) and area.contains(point):
            self.setting_requested.emit(name, self.from_scene(area.bottomLeft()).toPoint() + QPoint(0, 2))

    def _press_left(self, point: QPointF) -> Gesture | None:
        """Select what the left button went down on, and begin to drag it."""
        scene, document = self.scene, self._document
        adding = bool(self._modifiers & (_SHIFT | _CONTROL))
        if self._fix_at(point):
            return PressFixButton(self, point, self._fix_at)
        if port := scene.port_at(point, self.hit_radius):
            wired = port.is_output and any(wire.source_port == port.name for wire in scene.graph.outgoing[port.node])
            if wired and self._modifiers & _CONTROL:
                return DragSources(self, point, port)
            return DragWire(self, point, port, self.search_requested.emit)
        for callout in self.callouts:
            if callout.area.contains(self.from_scene(point)):
                document.select([callout.node])
                return None
        if name := scene.node_at(point):
            return self._press_node(name, point, adding)
        if self._modifiers & _ALT:
            return Cut(self, point)
        if found := scene.point_at(point, self.hit_radius * 0.7):
            document.select(wire=found[0], point=found[1])
            return MovePoint(self, point, *found)
        if name := scene.handle_at(point, self.hit_radius):
            return ResizeAnnotation(self, point, scene.annotations[name])
        if wire := scene.wire_at(point, self.hit_radius / 2):
            document.select(wire=wire)
            return None
        if name := scene.annotation_at(point):
            if adding or name in document.selected_annotations:
                document.select(document.selected, annotations=[*document.selected_annotations, name])
            else:
                document.select(annotations=[name])
            return MoveNodes(self, point, scene.annotations[name], self._click_card)
        return BoxSelect(self, point, adding)

    def _press_node(self, name: str, point: QPointF, adding: bool) -> Gesture | None:
        document = self._document
        is_selected = name in document.selected
        others = [other for other in document.selected if other != name]
        if adding:
            document.select(others if is_selected else [*others, name], annotations=document.selected_annotations)
            return None
        if is_selected:
            document.select([*others, name], annotations=document.selected_annotations)
        else:
            document.select([name])
        return MoveNodes(self, point, name, self._click_card, detaching=bool(self._modifiers & _ALT))

    def _begin(self, button: Qt.MouseButton, point: QPointF) -> Gesture | None:
        if button == _RIGHT and self._modifiers & (_SHIFT | _CONTROL):
            return (Cut if self._modifiers & _CONTROL else Reroute)(self, point)
        if button != _LEFT or self._space_held:
            return Pan(self, point, partial(self._request_menu, point) if button == _RIGHT else None)
        return self._armed(self, point) if self._armed else self._press_left(point)

    def _request_menu(self, point: QPointF) -> None:
        """Select what lies at a point, unless it is selected already, and ask for its context menu."""
        scene, document = self.scene, self._document
        if name := scene.node_at(point):
            document.select([*document.selected, name] if name in scene.selected else [name])
        elif wire := scene.wire_at(point, self.hit_radius / 2):
            document.select(wire=wire)
        else:
            document.select(annotations=filter(None, [scene.annotation_at(point)]))
        self.menu_requested.emit(self.mapToGlobal(self.from_scene(point).toPoint()))

    def _track_pointer(self, event: QMouseEvent) -> QPointF:
        self._pointer, self._modifiers = event.position(), event.modifiers()
        return self.to_scene(event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        self.toast.hide()
        if self.gesture is None:
            self.gesture = self._begin(event.button(), self._track_pointer(event))
            self._button = event.button()
            if self.gesture and self.gesture.pans_at_edge:
                self._edge_timer.start()
        elif event.button() == _RIGHT:
            self._end_gesture()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self._track_pointer(event)
        scene, document = self.scene, self._document
        busy = self.gesture or self._space_held or self._is_on_setting(point)
        if event.button() != _LEFT or event.modifiers() or busy or scene.port_at(point, self.hit_radius):
            self.mousePressEvent(event)
        elif name := scene.node_at(point):
            document.select([name])
            if block_edits.opens(document, document.place.prefix + name):
                block_edits.enter(document)
            else:
                self.text_editor.edit_label(name)
        elif found := scene.point_at(point, self.hit_radius * 0.7):
            document.select(wire=found[0], point=found[1])
            document.delete_selection()
        elif wire := scene.wire_at(point, self.hit_radius / 2):
            points = with_point(scene.wires[wire], (point.x(), point.y()))
            document.do_here("add a reroute point", SetPoints(wire, points))
        elif name := scene.annotation_at(point):
            self.text_editor.edit_annotation(scene.annotations[name])
        elif scene.description_box and scene.description_box.holds(Box.at((point.x(), point.y()), 0, 0)):
            self.text_editor.edit_description()
        else:
            document.select()
            self.search_requested.emit(point, None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self._track_pointer(event)
        before = self._hovered, self._hovered_field
        self._hovered = None if self.gesture else self.scene.port_at(point, self.hit_radius)
        under_pointer = None if self.gesture or self._hovered else self.scene.node_at(point)
        self._hovered_field = under_pointer if under_pointer and self.setting_field(under_pointer) else None
        self._move_gesture(point)
        self.setCursor(self._cursor_at(point))
        if self.gesture or (self._hovered, self._hovered_field) != before:
            self.update()

    def _cursor_at(self, point: QPointF) -> Qt.CursorShape:
        """Return the cursor of the gesture that is under way, or that a press here would begin."""
        if gesture := self.gesture or self._armed:
            return gesture.cursor
        if self._fix_at(point) or (self._hovered_field and self._is_on_setting(point)):
            return PressFixButton.cursor
        if self._hovered:
            return DragWire.cursor
        return ResizeAnnotation.cursor if self.scene.handle_at(point, self.hit_radius) else Gesture.cursor

    def leaveEvent(self, event: QEvent) -> None:
        if self._hovered_field:
            self._hovered_field = None
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.gesture and event.button() == self._button:
            self._move_gesture(self._track_pointer(event))
            self.finish_gesture()

    def _pan_at_edge(self) -> None:
        if self.gesture and self._pointer is not None:
            sides = (self._pointer.x(), self.width()), (self._pointer.y(), self.height())
            beyond = [max(-40, min(min(max(place, 6), size - 6) - place, 40)) for place, size in sides]
            if any(beyond) and self.gesture.moved:
                self.pan_by(QPointF(*beyond) / 2)
                self._move_gesture(self.to_scene(self._pointer))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.text_editor.finish_editing()
        if event.phase() != Qt.ScrollPhase.NoScrollPhase and not event.modifiers():  # Two fingers on a trackpad.
            self.pan_by(QPointF(event.pixelDelta()))
        elif event.modifiers() & _SHIFT or not event.angleDelta().y():
            self.pan_by(QPointF(event.angleDelta().x() or event.angleDelta().y(), 0) / 2)
        else:
            self.zoom_by(1.15 ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom_by(1 + event.value(), event.position())
        elif isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            tip = tooltip_at(self.scene, self.to_scene(QPointF(event.pos())), self.hit_radius)
            QToolTip.showText(event.globalPos(), tooltip(tip), self)
        else:
            return super().event(event)
        return True

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        """The mouse's menu waits for the release, since the same button pans."""
        if event.reason() == QContextMenuEvent.Reason.Keyboard:
            names = self._document.selected
            point = self.scene.node_rect(names[-1]).center() if names else self.pointer
            self.menu_requested.emit(self.mapToGlobal(self.from_scene(point).toPoint()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        document = self._document
        if event.key() == Qt.Key.Key_Space:
            self._space_held = True
        elif event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.gesture or self._armed:
            self._end_gesture()
            self.unsetCursor()
            self.toast.hide()
        elif document.selected or document.selected_wire or document.selected_annotations:
            document.select()
        else:
            block_edits.leave(document)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_held = False
        if not isinstance(self.gesture, DragFromPalette):
            self._end_gesture()
        super().focusOutEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.toast.arrange()

    def paint_in_scene(self, painter: QPainter) -> None:
        if self.gesture:
            self.gesture.paint(painter)
        elif self._hovered:
            use_fill(painter, color("accent", 110))
            painter.drawEllipse(self.scene.port_position(self._hovered), PORT_RADIUS + 4, PORT_RADIUS + 4)
        elif self._hovered_field and (area := self.setting_field(self._hovered_field)):
            paint_hovered_field(painter, area, self.scene.nodes[self._hovered_field].card.setting, self.zoom)

    def paint_over(self, painter: QPainter) -> None:
        paint_overlays(painter, self, self._name_width, self._notice)
        # They would hide the ports and wires that a drag aims at.
        is_aiming = self.gesture and not isinstance(self.gesture, Pan | PressFixButton)
        self.callouts = [] if is_aiming else place_callouts(self)
        for callout in self.callouts:
            paint_callout(painter, callout)
