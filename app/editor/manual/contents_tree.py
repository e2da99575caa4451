"""The manual's table of contents."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from ...manual.contents import Manual, Part
from ..widgets.theme import font

_ADDRESS = Qt.ItemDataRole.UserRole


class ContentsTree(QTreeWidget):
    """Lists the pages by group. A page that has been opened can be unfolded to list its sections."""

    chosen = Signal(str)

    def __init__(self, manual: Manual) -> None:
        super().__init__()
        self._manual = manual
        self.pages: dict[str, QTreeWidgetItem] = {}
        self.setObjectName("contents")
        self.setAccessibleName("Contents")
        self.setHeaderHidden(True)
        self.setIndentation(14)
        self.setExpandsOnDoubleClick(False)
        self._fill(self.invisibleRootItem(), manual.contents)
        self.expandToDepth(0)
        for page in self.pages.values():
            page.setExpanded(False)
        self.currentItemChanged.connect(self._choose)
        self.itemClicked.connect(self._click)

    def _fill(self, parent: QTreeWidgetItem, entries: Sequence[Part | str]) -> None:
        for entry in entries:
            if isinstance(entry, Part):
                group = QTreeWidgetItem(parent, [entry.title])
                group.setFont(0, font(13, parent == self.invisibleRootItem()))
                self._fill(group, entry.entries)
            else:
                self.pages[entry] = self._add(parent, self._manual.title(entry), entry)

    def _add(self, parent: QTreeWidgetItem, title: str, address: str) -> QTreeWidgetItem:
        item = QTreeWidgetItem(parent, [title])
        item.setData(0, _ADDRESS, address)
        item.setToolTip(0, title)
        return item

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if item is not None and (address := item.data(0, _ADDRESS)):
            self.chosen.emit(address)

    def _click(self, item: QTreeWidgetItem) -> None:
        if item.data(0, _ADDRESS):
            self._choose(item)
        else:
            item.setExpanded(not item.isExpanded())

    def mark(self, path: str, anchor: str) -> None:
        """Select the page or the section that is in view, without emitting `chosen`."""
        item = self.pages.get(path)
        with QSignalBlocker(self):
            if item is None:
                self.clearSelection()
                return
            if not item.childCount():
                for heading in self._manual.page(path).headings:
                    if heading.level == 2:
                        self._add(item, heading.text, f"{path}#{heading.anchor}")
            sections = map(item.child, range(item.childCount()))
            current = next((one for one in sections if one and one.data(0, _ADDRESS) == f"{path}#{anchor}"), item)
            self.setCurrentItem(current)
            self.scrollToItem(current)
