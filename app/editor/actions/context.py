"""What an action is given to work with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from ..canvas import Canvas
from ..panels.navigator import Navigator
from ..state.document import Document
from ..state.preferences import Preferences
from ..state.run_session import RunSession
from ..state.study_controller import StudyController
from ..widgets.search_popup import SearchPopup
from .files import Files
from .windows import Shell, WindowList


@dataclass(frozen=True)
class ActionContext:
    """The parts of one window that actions may use. An action never gets the window itself."""

    document: Document
    session: RunSession
    study_controller: StudyController
    files: Files
    preferences: Preferences
    canvas: Canvas
    navigator: Navigator
    search_popup: SearchPopup
    parent: QWidget
    """The parent of dialogs."""
    commands: Mapping[str, QAction]
    """The window's `QAction` for each action, by name."""
    shell: Shell
    window_list: WindowList
