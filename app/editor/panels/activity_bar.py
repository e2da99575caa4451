"""The list of activities beside the views, with the count of problems."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QAction, QPaintEvent
from PySide6.QtWidgets import QButtonGroup, QFrame

from ..state.activities import ACTIVITIES, BUILD, Activity
from ..widgets.icon_button import IconButton
from ..widgets.layouts import column
from ..widgets.painting import draw_box, smooth_painter
from ..widgets.shortcuts import with_key
from ..widgets.text_painting import CENTER, whole_width, write_text
from ..widgets.theme import color, font


class _ActivityButton(IconButton):
    def __init__(self, activity: Activity) -> None:
        super().__init__(activity.name, activity.title, "activity", activity.about, height=30)
        self.setCheckable(True)
        self.badge, self.badge_tint = "", "error"

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.badge:
            return
        width = max(16, whole_width(self.badge, 10, True) + 8)
        pill = QRectF(self.width() - width - 5, (self.height() - 16) / 2, width, 16)
        with smooth_painter(self) as painter:
            draw_box(painter, pill, 8, color(self.badge_tint))
            write_text(painter, pill, self.badge, font(10, True), "panel", CENTER)


class ActivityBar(QFrame):
    """A button for each activity.

    The buttons stand at the foot, so that they stay under the pointer when an activity changes the views' height.
    """

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("activities")
        self.buttons = {activity: _ActivityButton(activity) for activity in ACTIVITIES}
        group = QButtonGroup(self)
        for activity, button in self.buttons.items():
            group.addButton(button)
            button.clicked.connect(partial(self._choose, activity))
        column(self, None, *self.buttons.values(), spacing=2, margins=(0, 6)).setContentsMargins(0, 4, 7, 6)
        self.buttons[BUILD].setMinimumWidth(self.buttons[BUILD].width_for("Build 99+"))

    def _choose(self, activity: Activity, *_: object) -> None:
        self.chosen.emit(activity)

    def mark(self, activity: Activity) -> None:
        """Check an activity's button, without emitting `chosen`."""
        self.buttons[activity].setChecked(True)

    def name_keys(self, commands: Mapping[str, QAction]) -> None:
        """Keep each activity's present key in its tooltip."""

        def name_key(activity: Activity, command: QAction) -> None:
            self.buttons[activity].set_tip(with_key(activity.about, command))

        for activity in ACTIVITIES:
            command = commands[f"activity_{activity.name}"]
            command.changed.connect(partial(name_key, activity, command))
            name_key(activity, command)

    def show_problems(self, count: str, has_errors: bool) -> None:
        """Put the count of problems on the Build button as a badge, or remove the badge if `count` is empty."""
        build = self.buttons[BUILD]
        build.badge, build.badge_tint = count, "error" if has_errors else "warning"
        build.setAccessibleName(f"Build, problems: {count}" if count else "Build")
        build.update()
