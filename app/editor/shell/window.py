"""The main window: it lays out the parts, which talk through the document and the run session."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from ....engine.errors import GradwireError
from ....nodes.document import Graph
from ....nodes.runtime.images.folders import is_image
from ..actions.action import Action
from ..actions.canvas_actions import connect_canvas
from ..actions.catalog import MENUS
from ..actions.context import ActionContext
from ..actions.export import may_give_up_exports
from ..actions.files import Files
from ..canvas import Canvas
from ..charts.chart import load_pyqtgraph
from ..panels.data import DataPanel
from ..panels.help_topics import HelpTopics
from ..panels.navigator import Navigator
from ..panels.node import NodePanel
from ..panels.outline import OutlinePanel
from ..panels.palette import PalettePanel
from ..panels.status import StatusBar
from ..panels.table_page.page import TablePage
from ..panels.toolbar import Toolbar
from ..panels.training import TrainingPanel
from ..panels.view_area import ViewArea
from ..panels.welcome import Welcome
from ..panels.workbench import Mode, Workbench
from ..state.document import Document
from ..state.run_session import RunSession
from ..state.study_controller import StudyController
from ..views.gallery.page import GalleryPage
from ..widgets.banners import Banners
from ..widgets.full_page import FullPage
from ..widgets.host_window import HostWindow
from ..widgets.keyboard_focus import holds_focus, show_focus
from ..widgets.layouts import column
from ..widgets.search_popup import SearchPopup
from ..widgets.shortcuts import with_key
from .keys_dialog import KeysDialog
from .menus import Menus
from .safety.autosave import Autosave
from .safety.error_log import post_error
from .safety.file_watcher import FileWatcher
from .safety.recovery_copies import RecoveryCopy, RecoveryInfo
from .safety.recovery_offer import RecoveryOffer
from .safety.run_failures import RunFailures
from .window_manager import WindowManager

_FIRST_FRAME_MILLISECONDS = 250


class MainWindow(HostWindow):
    """One graph with its canvas, panels and views. Windows that are to know of one another share a manager."""

    document: Document
    files: Files

    def __init__(self, window_manager: WindowManager[MainWindow] | None = None) -> None:
        super().__init__()
        self.window_manager = window_manager or WindowManager[MainWindow]()
        self._may_close = False
        self.document = document = Document(self)
        self.session = session = RunSession(document)
        self.study_controller = StudyController(document, session)
        self.banners = Banners()
        self.file_watcher = FileWatcher(document, self.banners, lambda: self.files.reload(), lambda: self.files.save())
        self.files = Files(
            document,
            session,
            self.study_controller,
            parent=self,
            owner=self,
            window_list=self.window_manager,
            preferences=self.window_manager.preferences,
            guard=self.file_watcher,
        )
        self.canvas = Canvas(document, session)
        self.search_popup = SearchPopup(self)
        self.menus = Menus(self.menuBar(), MENUS, self.window_manager.keymap, self._suits_page)
        self.commands = self.menus.commands
        self._make_safeguards()
        self._make_panels()
        self._lay_out()
        self._attach_actions()

        self.canvas_wanted.connect(self._focus_canvas)
        self.command_wanted.connect(lambda name: self.commands[name].trigger())
        self.welcome.template_chosen.connect(self.files.new)
        self.welcome.recent_chosen.connect(self.files.open_recent)
        self.window_manager.preferences.changed.connect(self._follow_preferences)
        document.replaced.connect(self.show_workbench)
        document.selection_changed.connect(self._show_selected)
        document.data_opened.connect(self._show_data)
        document.labels_wanted.connect(self.gallery.open)
        document.refused.connect(self._toast_error)
        document.informed.connect(self._toast_message)
        self.outline.settings_wanted.connect(self.navigator.focus_settings)
        self.views.activity_changed.connect(self.workbench.follow)
        self.workbench.mode_changed.connect(self._follow_mode)
        for page in (self.views.experiment, self.views.predicted):
            page.tab_requested.connect(lambda wanted: wanted and self.workbench.reveal("views"))
        self.views.evaluation.forecast_requested.connect(self.files.model.forecast)
        self.study_controller.started.connect(partial(self.navigator.show_view, "Study"))
        for signal in (document.replaced, document.saved, document.history.indexChanged, session.state.changed):
            signal.connect(self._refresh)
        document.history.cleanChanged.connect(self._refresh)
        self.window_manager.windows.append(self)
        self._follow_preferences()
        self.welcome.take_focus()
        show_focus()
        QTimer.singleShot(0, self, self._warm_up)

    def _warm_up(self) -> None:
        if self in self.window_manager.windows:  # One that was closed at once would leave its worker behind.
            self.session.worker.start()
            QTimer.singleShot(_FIRST_FRAME_MILLISECONDS, self, load_pyqtgraph)

    def _make_safeguards(self) -> None:
        self.recovery_offer = RecoveryOffer(self.document, self.banners, self._restore)
        self.autosave = Autosave(self.document, self.session, self.file_watcher, self.banners)
        resume, save_model = self.commands["go_on"].trigger, self.commands["save_best"].trigger
        self._run_failures = RunFailures(self.session.state, self.banners, resume, save_model)

    def _make_panels(self) -> None:
        document, session = self.document, self.session
        self.palette_panel, self.outline = PalettePanel(document, self.canvas), OutlinePanel(document)
        self.toolbar = Toolbar(document, session, self.commands)
        self.views = ViewArea(document, session, self.study_controller)
        self.views.bar.name_keys(self.commands)
        enlarge = self.commands["views_alone"]
        self.views.enlarge.clicked.connect(enlarge.trigger)
        enlarge.changed.connect(self._name_enlarging_key)
        self._name_enlarging_key()
        self.node_panel, self.training_panel = NodePanel(document, session), TrainingPanel(document, session.state)
        self.data_panel = DataPanel(document, self.files.starters)
        self.inspector = QTabWidget()
        self.inspector.tabBar().setAccessibleName("Inspector")
        for title, panel in (("Node", self.node_panel), ("Training", self.training_panel), ("Data", self.data_panel)):
            self.inspector.addTab(panel, title)
            panel.setAccessibleName(title)
        self.gallery = GalleryPage(document, session, self.files.starters, self.files.save, self.files.save_as)
        self.gallery.take_keys(self.commands)
        self.welcome = Welcome(self.commands, self.show_workbench)
        self.table_page = TablePage(self.files.table_setup)
        addresses: dict[QWidget, str] = {
            self.welcome: "index.md",
            self.table_page: "reference/tables.md#the-table-page",
            self.gallery: "reference/images.md#labelling-photos-in-the-gallery",
            self.training_panel: "reference/nodes.md#training-settings",
            self.data_panel: "reference/editor.md#the-inspector",
        }
        self.help_topics = HelpTopics(document, self.canvas, addresses)

    def _lay_out(self) -> None:
        preferences, self._pages = self.window_manager.preferences, QStackedWidget()
        self.workbench = Workbench(
            self.canvas, self.palette_panel, self.outline, self.inspector, self.views, preferences.get_bytes("panels")
        )
        heights = preferences.get("view_heights", dict[str, object]())
        self.workbench.chosen_heights = {
            name: height for name, height in heights.items() if isinstance(height, int) and 0 < height < 10_000
        }
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.workbench)
        self._add_page(self.table_page)
        self._add_page(self.gallery)
        self._pages.currentChanged.connect(self._follow_page)
        whole = QWidget()
        self.setCentralWidget(whole)
        self._layout = column(whole, self.toolbar, self.banners, self._pages, grow=self._pages)
        self.toolbar.hide()
        self.setAcceptDrops(True)
        status = StatusBar(self.document, self.session, self.commands)
        self.setStatusBar(status)
        status.hide()
        status.busy_changed.connect(self._show_status)
        status.findings_wanted.connect(self._show_findings)
        if not self.restoreGeometry(preferences.get_bytes("window")):
            self.resize((self.screen().availableSize() - QSize(16, 48)).boundedTo(QSize(1500, 920)))

    def _attach_actions(self) -> None:
        fixed_parts = {"canvas": self.canvas, "toolbar": self.toolbar, "banners": self.banners}
        self.navigator = Navigator(
            self.workbench, self.views, self.inspector, self.node_panel, self.palette_panel, fixed_parts
        )
        context = ActionContext(
            document=self.document,
            session=self.session,
            study_controller=self.study_controller,
            files=self.files,
            preferences=self.window_manager.preferences,
            canvas=self.canvas,
            navigator=self.navigator,
            search_popup=self.search_popup,
            parent=self,
            commands=self.commands,
            shell=self,
            window_list=self.window_manager,
        )
        self.menus.attach(context)
        connect_canvas(context)

    @property
    def shows_graph(self) -> bool:
        """Whether a graph is shown, and not the welcome page or another that fills the window."""
        return self._pages.currentWidget() is self.workbench

    @property
    def shows_document(self) -> bool:
        """Whether the graph or its images are shown, so that the window goes by the graph's name."""
        return self._pages.currentWidget() in (self.workbench, self.gallery)

    def _suits_page(self, action: Action) -> bool:
        return action.on_welcome_page or (self.shows_document if action.in_gallery else self.shows_graph)

    def show_templates(self) -> None:
        """Show the welcome page. The graph stays open behind it."""
        self.welcome.back.setVisible(bool(self.document.graph.nodes))
        self._show_page(self.welcome)

    def _add_page(self, page: FullPage) -> None:
        self._pages.addWidget(page)
        page.wanted.connect(partial(self._show_page, page))
        page.left.connect(self._leave_page)

    def _show_page(self, page: Welcome | FullPage) -> None:
        self._pages.setCurrentWidget(page)
        self.toolbar.hide()
        self.statusBar().hide()
        page.take_focus()
        self._refresh()

    def _follow_page(self) -> None:
        self.autosave.set_in_gallery(self._pages.currentWidget() is self.gallery)

    def _leave_page(self) -> None:
        if self.document.graph.nodes:
            self.show_workbench()
        else:
            self.show_templates()

    def show_workbench(self) -> None:
        """Leave the welcome page for the graph."""
        self.statusBar().show()
        self.toolbar.show()
        self._layout.activate()  # The panels share out the room that they find when they are first shown.
        self._pages.setCurrentWidget(self.workbench)
        self.workbench.reveal_canvas()
        self.canvas.setFocus()
        self._refresh()

    def show_runs(self) -> None:
        """Turn to the list of the graph's earlier runs."""
        self.views.left.show_page(self.views.runs)

    def show_error(self, error: str, logged: bool) -> None:
        """Tell the user of an unexpected error, and bring the recovery copy up to date."""
        self.autosave.schedule()
        post_error(self.banners, error, self.files.save_as, logged=logged)

    def open_command_palette(self) -> None:
        """Open the search over all actions."""
        self.menus.open_palette()

    def show_manual(self) -> None:
        """Open the manual at its search."""
        self.window_manager.show_manual()

    def show_help(self) -> None:
        """Open the manual at the node, the view or the page that the user is at."""
        self.window_manager.show_manual(self.help_topics.find())

    def change_keys(self) -> None:
        """Open the dialog in which keys are rebound for all windows."""
        dialog = KeysDialog(self, self.window_manager.keymap, self.window_manager.store_keys)
        dialog.exec()
        dialog.deleteLater()

    def offer_recovery(self) -> None:
        """List the graphs that a crash left unsaved, or say that there are none."""
        self.recovery_offer.offer(asked=True)

    def may_write(self, path: Path) -> bool:
        return self.files.may_write(path)

    def _focus_canvas(self) -> None:
        self.workbench.reveal_canvas()
        self.canvas.setFocus()

    def _restore(self, graph: Graph, name: str, info: RecoveryInfo, copy: RecoveryCopy) -> None:
        """Open a recovered graph in the window that has its file, in this one if it is empty, or else in a new one."""
        path = Path(info.path) if info.path else None
        window = self.window_manager.showing(path) if path else None
        if window and (window.has_unsaved_work() or window.session.state.active):
            # Neither goes over the other.
            window, path, name = None, None, f"{name} (recovered)"
        if not window:
            is_free = not self.document.graph.nodes and not self.has_unsaved_work()
            window = self if is_free else self.open_another()
        window.document.open(graph, path, name)
        window.document.history.resetClean()
        if path:
            window.file_watcher.digest = info.digest
            window.file_watcher.check(again=True)
        elif not info.path:
            window.session.own_runs.recover(map(Path, info.runs))
            window.session.state.changed.emit()
            window.files.stored_work.open_last_of(list(map(Path, info.runs)))
        window.autosave.adopt(copy)
        window.come_forward()
        message = f"“{name}” is recovered. It is not saved yet."
        if info.in_gallery:
            window.gallery.open()
            window.gallery.toast.show_message(message)
        else:
            window.document.informed.emit(message)

    def open_another(self) -> MainWindow:
        """Open a new window with this one's layout, on the welcome page."""
        self._remember_layout()
        other = MainWindow(self.window_manager)
        other.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if not self.isMaximized():
            other.move(self.pos() + QPoint(32, 32))
        other.come_forward()
        return other

    def come_forward(self) -> None:
        """Raise and activate the window, and restore it if it is minimised."""
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def _follow_preferences(self) -> None:
        self.menus.bind_keys()
        self.welcome.show_recent(self.window_manager.preferences.recent)
        self._refresh()

    def _toast_error(self, text: str) -> None:
        if isinstance(page := self._pages.currentWidget(), Welcome | FullPage):
            page.toast.show_error(text)
        elif self.workbench.mode is Mode.VIEWS_ALONE:
            self.views.toast.show_error(text)

    def _toast_message(self, text: str) -> None:
        if self.workbench.mode is Mode.VIEWS_ALONE:
            self.views.toast.show_message(text)

    def _name_enlarging_key(self) -> None:
        tip = "Give the views the whole window, or bring the canvas back"
        self.views.enlarge.set_tip(with_key(tip, self.commands["views_alone"]))

    def _follow_mode(self) -> None:
        is_enlarged = self.workbench.mode is Mode.VIEWS_ALONE
        self.views.show_enlarged(is_enlarged)
        if not is_enlarged:
            self.canvas.setFocus()
        elif not holds_focus(self.views):
            self.views.setFocus()
        self._refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Escape comes here only if no view had a use for it.
        if event.key() == Qt.Key.Key_Escape and self.workbench.mode is Mode.VIEWS_ALONE:
            self.workbench.reveal_canvas()
        else:
            super().keyPressEvent(event)

    def _show_selected(self) -> None:
        if self.document.current:
            self.inspector.setCurrentWidget(self.node_panel)

    def _show_findings(self) -> None:
        self.document.select()  # The inspector lists all findings while no node is selected.
        self.navigator.show_node_panel()

    def _show_data(self) -> None:
        self.inspector.setCurrentWidget(self.data_panel)
        self.views.left.show_page(self.views.rows)
        self.canvas.fit()

    def _show_status(self, busy: bool) -> None:
        self.statusBar().setVisible(busy or self.shows_graph)

    def _refresh(self) -> None:
        name = self.document.name.replace("[*]", "[*][*]")  # Qt's place for the mark of unsaved changes.
        self.setWindowTitle(f"{name}[*] – Gradwire" if self.shows_document else "Gradwire[*]")
        self.setWindowModified(not self.document.history.isClean())
        self.menus.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.acceptProposedAction()
        if self.views.try_it.takes_image and is_image(paths[0].name):
            self.views.try_it.try_file(paths[0])
            return
        # Later, so that a question about unsaved work does not hold up the program that the file came from.
        QTimer.singleShot(0, self, partial(self.files.open_dropped, paths))

    def changeEvent(self, event: QEvent) -> None:
        # The user may come back from editing the data or the graph in another program.
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.file_watcher.check()
            self.document.reanalyze()
            self.files.stored_work.refresh()
        super().changeEvent(event)

    def has_unsaved_work(self) -> bool:
        """Return whether the graph has unsaved edits, counting what is half typed in a field."""
        self.canvas.setFocus()  # What is half typed in a field counts.
        return not self.document.history.isClean()

    def may_close(self) -> bool:
        """Return whether the window may close. If that would lose anything, it comes forward and asks."""
        has_unsaved_weights = self.files.has_unsaved_training() or self.session.state.weights_only_in_memory
        if not (self.has_unsaved_work() or has_unsaved_weights or self.session.job_queue.unfinished):
            return True
        self.come_forward()
        return may_give_up_exports(self.session) and self.files.may_leave()

    def close_unasked(self) -> None:
        """Close the window with no questions."""
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self._may_close or self.may_close())
        if event.isAccepted():
            self._remember_layout()
            self.shut_down()

    def _remember_layout(self) -> None:
        with suppress(GradwireError):  # It is no reason to keep a window open.
            self.window_manager.preferences.set_bytes("window", bytes(self.saveGeometry().data()))
            self.window_manager.preferences.set_bytes("panels", self.workbench.arrangement())
            self.window_manager.preferences.set("view_heights", dict(self.workbench.chosen_heights))

    def shut_down(self) -> None:
        """Stop the window's background work and processes, and release its file and its recovery copy."""
        self.window_manager.forget(self)
        self.autosave.close()
        self.file_watcher.release()
        self.document.history.blockSignals(True)
        self.session.mute()
        self.document.stop()
        self.files.table_setup.background.stop()
        self.gallery.stop()
        self.files.stored_work.stop()
        self.study_controller.close()
        self.session.close()
