"""The outline: the canvas's nodes as a list, which a screen reader can read and the keyboard can walk."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from PySide6.QtCore import (
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QObject,
    QRectF,
    QSize,
    QStringListModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QListView, QStyle, QWidget

from ....nodes.declaration import Family
from ....nodes.lowering import Problem
from ..state import block_edits
from ..state.document import Document
from ..widgets.controls import hint_label, label
from ..widgets.layouts import column
from ..widgets.lists import Delegate, Index, Role
from ..widgets.painting import draw_box, inset
from ..widgets.shortcuts import ENTER_KEYS
from ..widgets.text import tooltip
from ..widgets.text_painting import RIGHT, draw_text, exact_width
from ..widgets.theme import color, family_color, font

_MAX_SOURCES = 8


@dataclass(frozen=True)
class OutlineEntry:
    """What the outline says of one node. As a string, it is what a screen reader says."""

    name: str
    kind: str
    family: Family | None
    shape: str
    sources: str
    states: tuple[str, ...]
    problems: tuple[Problem, ...]

    def __str__(self) -> str:
        facts = (self.name, self.kind, self.shape and f"shape {self.shape}", self.sources, *self.states)
        sentences = (f"{problem.severity.capitalize()}: {problem.message}" for problem in self.problems)
        return " ".join((", ".join(filter(None, facts)) + ".", *sentences))


class _Model(QStringListModel):
    """The nodes' ids in order. A row is described only when it is looked at, so that a large graph stays cheap."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self._document = document
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self._problems: dict[str, list[Problem]] = {}

    def follow(self) -> None:
        place, self._problems = self._document.place, defaultdict(list)
        for problem in sorted(self._document.analysis.problems, key=lambda problem: problem.severity):
            if problem.node and problem.node.startswith(place.prefix):
                self._problems[problem.node.removeprefix(place.prefix).partition("/")[0]].append(problem)
        ids = list(dict.fromkeys([*place.graph.ordered(), *place.graph.nodes]))
        if ids != self.ids:
            self.ids, self.rows = ids, {name: row for row, name in enumerate(ids)}
            self.setStringList(ids)

    def line(self, row: int) -> OutlineEntry | None:
        place, name = self._document.place, self.ids[row]
        if (node := place.graph.nodes.get(name)) is None:
            return None
        kind, lowered = place.graph.registry.get(node.type), self._document.analysis.nodes.get(place.prefix + name)
        wires = list(place.graph.incoming[name].values())
        sources = []
        for wire in wires[:_MAX_SOURCES]:
            source = place.graph.nodes[wire.source].label or wire.source
            sources.append(f"{source} as {wire.target_port}" if len(wires) > 1 else source)
        if len(wires) > _MAX_SOURCES:
            sources.append(f"{len(wires) - _MAX_SOURCES} more")
        states = {"bypassed": node.settings.get("bypass"), "frozen": node.settings.get("frozen")}
        return OutlineEntry(
            node.label or name,
            kind.title if kind else f"unknown type {node.type}",
            kind.family if kind else None,
            str(next(iter(lowered.outputs.values()), "")) if lowered else "",
            f"from {' and '.join(sources)}" if sources else "",
            tuple(state for state, value in states.items() if value is True),
            tuple(self._problems.get(name, ())),
        )

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.AccessibleTextRole, Role.ToolTipRole) or not index.isValid():
            return None
        text = str(self.line(index.row()) or "")
        return tooltip(text) if role == Role.ToolTipRole else text


class _Delegate(Delegate[_Model]):
    def sizeHint(self, option: Any, index: Index) -> QSize:
        return QSize(0, 40)

    def paint(self, painter: QPainter, option: Any, index: Index) -> None:
        if (line := self.owner.line(index.row())) is None:
            return
        area, state = QRectF(option.rect).adjusted(4, 1, -4, -1), QStyle.StateFlag
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        edge = color("accent") if option.state & state.State_HasFocus else Qt.PenStyle.NoPen
        draw_box(painter, inset(area, 0.5), 5, color("hover", 255 if option.state & state.State_Selected else 0), edge)
        draw_box(painter, QRectF(area.left() + 7, area.top() + 8, 8, 8), 2, family_color(line.family))
        upper = QRectF(area.left() + 22, area.top() + 3, area.width() - 28, 17)
        lower = upper.translated(0, 16)
        draw_text(painter, upper, line.name, font(13), "text")
        if problem := next(iter(line.problems), None):
            draw_text(painter, lower, problem.message, font(11), problem.severity)
        else:
            draw_text(painter, lower, " · ".join((*line.states, line.sources or line.kind)), font(11), "muted")
        upper.setLeft(upper.left() + exact_width(line.name, 13) + 8)
        if upper.width() > 20:
            draw_text(painter, upper, line.shape, font(11), "muted", RIGHT)


class OutlinePanel(QWidget):
    """The list of the canvas's nodes, which shares the canvas's selection. It does no work while it is hidden."""

    settings_wanted = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self.model = document, _Model(document, self)
        self._following = False
        self.list = QListView(uniformItemSizes=True)
        self.list.setObjectName("outline")
        self.list.setAccessibleName("Outline of the nodes")
        self.list.setAccessibleDescription("Enter goes to a node's settings. Right opens a block, and Left leaves it.")
        self.list.setModel(self.model)
        self.list.setItemDelegate(_Delegate(self.model))
        self.list.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.installEventFilter(self)
        self._title = label("", "section")
        self._title.setIndent(4)
        self.hint = hint_label("No nodes yet. Add one from the palette, and it is listed here.")
        column(self.list.viewport(), self.hint)
        column(self, self._title, self.list, spacing=4, margins=(4, 0))
        self.setMinimumWidth(170)
        self.list.selectionModel().selectionChanged.connect(self._select)
        self.list.doubleClicked.connect(self.settings_wanted)
        for signal in (document.moved, document.analyzed):
            signal.connect(self._follow)
        document.history.indexChanged.connect(self._repaint)
        document.selection_changed.connect(self._follow_selection)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _repaint(self) -> None:
        self.list.viewport().update()

    def _follow(self) -> None:
        if self.isVisible():
            self._following = True
            self.model.follow()
            self._following = False
            self._title.setText(f"OUTLINE  ·  {len(self.model.ids):,}")
            self.hint.setVisible(not self.model.ids)
            self._follow_selection()
            self._repaint()

    def _follow_selection(self) -> None:
        if not self.isVisible() or self._following:
            return
        model, selection = self.model, QItemSelection()
        rows = [model.rows[name] for name in self._document.selected if name in model.rows]
        for _, run in groupby(enumerate(sorted(rows)), lambda pair: pair[1] - pair[0]):
            together = [row for _, row in run]
            selection.select(model.index(together[0]), model.index(together[-1]))
        self._following = True
        if rows:
            self.list.selectionModel().setCurrentIndex(
                model.index(rows[-1]), QItemSelectionModel.SelectionFlag.NoUpdate
            )
        self.list.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._following = False

    def _select(self) -> None:
        if self._following:
            return
        current, nodes = self.list.currentIndex().row(), self._document.place.graph.nodes
        ranges = self.list.selectionModel().selection().toList()
        rows = sorted((row for one in ranges for row in range(one.top(), one.bottom() + 1)), key=current.__eq__)
        self._following = True
        self._document.select(name for row in rows if (name := self.model.ids[row]) in nodes)
        self._following = False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        document, key = self._document, Qt.Key
        if event.key() not in (*ENTER_KEYS, key.Key_Right, key.Key_Left):
            return False
        if self.list.currentIndex().isValid() and not document.selected:
            document.select([self.model.ids[self.list.currentIndex().row()]])
        if event.key() == key.Key_Left:
            if document.place.prefix:
                block_edits.leave(document)
        elif event.key() != key.Key_Right:
            self.settings_wanted.emit()
        elif document.current and block_edits.opens(document, document.current):
            block_edits.enter(document)
        return True
