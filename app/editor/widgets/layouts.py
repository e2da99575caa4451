"""Rows and columns of widgets, each made in one call."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtWidgets import QBoxLayout, QLayout, QWidget

Part = QWidget | QLayout | int | None
"""An item of a row or a column. A number is a gap in pixels, and None is a stretch."""


def _box(
    direction: QBoxLayout.Direction,
    owner: QWidget | None,
    parts: Sequence[Part],
    spacing: int,
    margins: tuple[int, int],
    grow: QWidget | QLayout | None,
) -> QBoxLayout:
    layout = QBoxLayout(direction, owner)
    layout.setContentsMargins(*margins, *margins)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, int):
            layout.addSpacing(part)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    if grow is not None:
        layout.setStretchFactor(grow, 1)
    return layout


def row(
    owner: QWidget | None,
    *parts: Part,
    spacing: int = 0,
    margins: tuple[int, int] = (0, 0),
    grow: QWidget | QLayout | None = None,
) -> QBoxLayout:
    """Lay parts out from left to right, and return the layout. With an `owner`, it becomes that widget's layout.

    `margins` are the horizontal and the vertical one. The part `grow` takes the room that is left over.
    """
    return _box(QBoxLayout.Direction.LeftToRight, owner, parts, spacing, margins, grow)


def column(
    owner: QWidget | None,
    *parts: Part,
    spacing: int = 0,
    margins: tuple[int, int] = (0, 0),
    grow: QWidget | QLayout | None = None,
) -> QBoxLayout:
    """Lay parts out from top to bottom. The arguments are those of `row`."""
    return _box(QBoxLayout.Direction.TopToBottom, owner, parts, spacing, margins, grow)
