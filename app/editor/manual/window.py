"""The manual's window: the contents or the results of a search on the left, and a page on the right."""

from __future__ import annotations

from functools import cached_property
from textwrap import shorten

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QUrl
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QMainWindow, QSplitter, QStackedWidget, QWidget

from ...manual.contents import HOME, Manual, view_address
from ...manual.search import Hit, SearchIndex
from ..panels.help_topics import Topic
from ..views.pane import Pane
from ..widgets.controls import announce, button, hint_label
from ..widgets.layouts import column, row
from ..widgets.timers import delay_timer
from .contents_tree import ContentsTree
from .hit_list import HitList
from .reader import Reader, address_of

_Key = QKeySequence.StandardKey
_STEPS: dict[int, int] = {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1}


class ManualWindow(QMainWindow):
    """Shows the manual that is installed with Gradwire. It needs neither a browser nor a network."""

    def __init__(self) -> None:
        super().__init__()
        self.manual = manual = Manual()
        self.reader, self.contents, self.results = Reader(manual), ContentsTree(manual), HitList()
        self.search = QLineEdit(placeholderText="Search, or ask a question", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the manual")
        self.nothing = hint_label("Nothing matches. Try other words, or clear the search to see the contents.")
        self.nothing.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.unknown = hint_label("")
        self.unknown.hide()
        self.back = button("‹", self.reader.backward, "small", "Back")
        self.forward = button("›", self.reader.forward, "small", "Forward")
        self._typing = delay_timer(self, self._search, 150)
        self._lay_out()

        self.contents.chosen.connect(self.reader.open)
        self.results.chosen.connect(self._open_hit)
        self.reader.sourceChanged.connect(self._follow_page)
        self.reader.historyChanged.connect(self._follow_history)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(lambda: self._step(0))
        self.search.installEventFilter(self)
        keys = {
            _Key.Find: self.start_search,
            _Key.HelpContents: self.start_search,
            _Key.Back: self.reader.backward,
            _Key.Forward: self.reader.forward,
            _Key.Close: self.close,
            _Key.Cancel: self._escape,
        }
        for key, run in keys.items():
            QShortcut(key, self).activated.connect(run)
        self._follow_history()

    def _lay_out(self) -> None:
        self._lists, side = QStackedWidget(), QWidget()
        for one in (self.contents, self.results, self.nothing):
            self._lists.addWidget(one)
        top = row(None, self.back, self.forward, self.search, spacing=4, grow=self.search)
        column(side, top, self.unknown, self._lists, spacing=8, margins=(10, 10))
        side.setMinimumWidth(250)
        splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        splitter.addWidget(side)
        splitter.addWidget(self.reader)
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([350, 600])
        self.setCentralWidget(splitter)
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.resize((self.screen().availableSize() - QSize(60, 60)).boundedTo(QSize(1200, 860)))

    def _address(self, topic: Topic) -> str:
        if isinstance(topic, Pane):
            return view_address(topic.title)
        return topic if isinstance(topic, str) else self.manual.node_address(topic)

    def open(self, topic: Topic | None) -> None:
        """Come forward with the page on a topic. With none, keep the page and put the focus in the search."""
        address = None if topic is None else self._address(topic)
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        if address:
            self.search.clear()
            self._search()
        if address or not self.reader.path:
            self.reader.open(address or HOME)
        if address in (None, HOME):
            self.start_search()
        else:
            self.reader.setFocus()

    def start_search(self) -> None:
        """Put the focus in the search field."""
        self.search.setFocus()
        self.search.selectAll()

    @cached_property
    def _index(self) -> SearchIndex:
        index = SearchIndex(map(self.manual.page, self.manual.paths))
        self.destroyed.connect(index.close)
        return index

    def _search(self) -> None:
        self._typing.stop()
        self.unknown.hide()
        if not (query := self.search.text().strip()):
            self.results.show_hits(())
            self._lists.setCurrentWidget(self.contents)
            return
        hits = self._index.search(query)
        self.results.show_hits(hits)
        self._lists.setCurrentWidget(self.results if hits else self.nothing)
        if hits and (unknown := self._index.unknown_words(query)):
            self.unknown.setText(f"Not in the manual: {shorten(', '.join(unknown), 80, placeholder='…')}")
            self.unknown.show()
        announce(self.search, f"{len(hits)} results")

    def _open_hit(self, hit: Hit) -> None:
        self.reader.open(hit.address)
        self.reader.highlight(hit.words)

    def _step(self, rows: int) -> None:
        if self._typing.isActive():
            self._search()
        self.results.step(rows)

    def _escape(self) -> None:
        if self.search.text():
            self.search.clear()
            self._search()
        else:
            self.close()

    def _follow_page(self, url: QUrl) -> None:
        path, anchor = address_of(url)
        self.setWindowTitle(f"{self.manual.page(path).title} – Gradwire manual")
        self.contents.mark(path, anchor)

    def _follow_history(self) -> None:
        self.back.setEnabled(self.reader.isBackwardAvailable())
        self.forward.setEnabled(self.reader.isForwardAvailable())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and event.key() in _STEPS:
            self._step(_STEPS[event.key()])
            return True
        return False
