"""The main window: it lays out the parts, which talk through the document and the trainer."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QTabWidget, QWidget

from ...nodes.data.images.folders import is_image
from .actions import install_actions
from .canvas import Canvas
from .document import Document
from .files import Files
from .panels import DataPanel, NodePanel, PalettePanel, StatusBar, Toolbar, TrainingPanel, Welcome
from .panels.widgets import column
from .picker import Picker
from .plots.views import Views
from .trainer import Trainer

_ROOMY_HEIGHT = 340


def _split(orientation: Qt.Orientation, parts: list[tuple[QWidget, int, int]]) -> QSplitter:
    """Each part comes with its first size and its share of any further room."""
    splitter = QSplitter(orientation, handleWidth=1, childrenCollapsible=False)
    for index, (widget, _, stretch) in enumerate(parts):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, stretch)
    splitter.setSizes([size for _, size, _ in parts])
    return splitter


class Window(QMainWindow):
    document: Document
    trainer: Trainer
    files: Files
    commands: dict[str, QAction]
    canvas: Canvas
    picker: Picker
    palette_panel: PalettePanel
    views: Views

    def __init__(self) -> None:
        super().__init__()
        self.document = document = Document(self)
        self.trainer = trainer = Trainer(document)
        self.files = Files(self, document, trainer)
        self.canvas = Canvas(document, trainer)
        self.picker = Picker(self)
        self.commands = install_actions(self)

        self.palette_panel = PalettePanel(document, self.canvas)
        self.toolbar = Toolbar(document, trainer, self.commands)
        self.views = Views(document, trainer)
        self.node_panel, self.data_panel = (
            NodePanel(document, trainer),
            DataPanel(document, self.files.starters.rebuild),
        )
        self.training_panel = TrainingPanel(document, trainer)
        self.inspector = QTabWidget()
        for title, panel in (("Node", self.node_panel), ("Training", self.training_panel), ("Data", self.data_panel)):
            self.inspector.addTab(panel, title)

        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        self._middle = middle = _split(down, [(self.canvas, 560, 2), (self.views, 300, 1)])
        body = _split(across, [(self.palette_panel, 200, 0), (middle, 1000, 1), (self.inspector, 300, 0)])
        self._workbench = QWidget()
        column(self._workbench, self.toolbar, body).setStretch(1, 1)
        self.welcome = Welcome(self.files, self.show_workbench)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._workbench)
        self.setCentralWidget(self._pages)
        self.setAcceptDrops(True)
        self.setStatusBar(StatusBar(document, trainer))
        self.statusBar().hide()
        self.resize((self.screen().availableSize() - QSize(16, 48)).boundedTo(QSize(1500, 920)))

        document.replaced.connect(self.show_workbench)
        document.selection_changed.connect(self._show_selected)
        document.data_opened.connect(self._show_data)
        document.background.progressed.connect(self._show_status)
        self.views.room_wanted.connect(self._make_room)
        for signal in (document.replaced, document.saved, document.history.indexChanged, trainer.changed):
            signal.connect(self._refresh)
        self._refresh()
        QTimer.singleShot(0, self, trainer.warm_up)

    def show_templates(self) -> None:
        self.welcome.back.setVisible(bool(self.document.graph.nodes))
        self._pages.setCurrentWidget(self.welcome)
        self.statusBar().hide()
        self._refresh()

    def show_workbench(self) -> None:
        self._pages.setCurrentWidget(self._workbench)
        self.statusBar().show()
        self.canvas.setFocus()
        self._refresh()

    def _show_selected(self) -> None:
        if self.document.current:
            self.inspector.setCurrentWidget(self.node_panel)

    def _show_data(self) -> None:
        self.inspector.setCurrentWidget(self.data_panel)
        self.views.left.show_page(self.views.rows)
        self.canvas.fit()

    def _make_room(self) -> None:
        above, below = self._middle.sizes()
        if below < (wanted := min(_ROOMY_HEIGHT, (above + below) // 2)):
            self._middle.setSizes([above + below - wanted, wanted])

    def _show_status(self, progress: object) -> None:
        self.statusBar().setVisible(progress is not None or self._pages.currentWidget() is self._workbench)

    def _refresh(self) -> None:
        history, working = self.document.history, self._pages.currentWidget() is self._workbench
        self.setWindowTitle(f"{self.document.name}[*] – Gradwire" if working else "Gradwire[*]")
        self.setWindowModified(not history.isClean())
        possible = {"undo": history.canUndo(), "redo": history.canRedo(), "stop": self.trainer.active}
        for name, command in self.commands.items():
            always = name in (
                "new",
                "templates",
                "from_data",
                "from_folder",
                "download",
                "open",
                "quit",
                "gestures",
                "about",
            )
            command.setEnabled(always or (working and possible.get(name, True)))
        self.commands["undo"].setText(f"&Undo {history.undoText()}".strip())
        self.commands["redo"].setText(f"&Redo {history.redoText()}".strip())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        if self.views.try_it.takes_image and is_image(paths[0].name):
            self.views.try_it.take_file(paths[0])
            return
        # Later, so that a question about unsaved work does not hold up the program that the file came from.
        QTimer.singleShot(0, self, partial(self.files.take_dropped, paths))

    def changeEvent(self, event: QEvent) -> None:
        # The user may come back from editing the data in another program.
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.document.reanalyze()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.canvas.setFocus()
        event.setAccepted(self.files.may_leave())
        if event.isAccepted():
            self.shut_down()

    def shut_down(self) -> None:
        self.document.history.blockSignals(True)
        self.trainer.blockSignals(True)
        self.document.background.stop()
        self.trainer.close()
