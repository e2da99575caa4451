"""The gallery: a page on which the graph's images are labelled, and suggestions are accepted or corrected."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QHideEvent, QKeyEvent, QShortcut, QShowEvent
from PySide6.QtWidgets import QFrame, QSlider

from .....nodes.data.sources.image_list import ImageList
from .....nodes.numerals import counted
from ....labelling.label_places import is_draft
from ...state.document import Document
from ...state.labelling.labels import Labels, image_source
from ...state.labelling.suggester import Suggester
from ...state.labelling.training import LabelTraining
from ...state.run_session import RunSession
from ...state.starters import Starters
from ...widgets.combo_boxes import ComboBox
from ...widgets.controls import ElidedLabel, announce, button, label, tab_bar
from ...widgets.full_page import FullPage
from ...widgets.layouts import column, row
from ...widgets.shortcuts import ENTER_KEYS
from ...widgets.text import tooltip
from .class_list import ClassList, class_keys
from .grid import Grid
from .shelves import Origin, Shelf, Tab, fill_shelf
from .train_box import TrainBox

_SIDES = (64, 96, 128, 176, 256, 384, 512)
_WITH_LABELS = (Tab.ALL, Tab.WRONG)
_HOW_TO = {
    Tab.ALL: "Type a label or press its number. Drag, Shift or Ctrl selects several.",
    Tab.UNLABELLED: "Type a label or press its number. Drag, Shift or Ctrl selects several.",
    Tab.SUGGESTED: "Enter accepts a suggestion. Another label's number corrects it.",
    Tab.WRONG: "The least likely labels come first. Enter accepts the suggestion.",
}
_NOTHING = {
    Tab.ALL: "No image has this label.",
    Tab.UNLABELLED: "Every image has a label.",
    Tab.SUGGESTED: "No image is left to suggest a label for.",
    Tab.WRONG: "No label looks wrong.",
}


def _bar(name: str) -> QFrame:
    frame = QFrame()
    frame.setObjectName(name)
    return frame


class GalleryPage(FullPage):
    """Shows the images of the graph's data node, and labels those that are selected."""

    def __init__(
        self,
        document: Document,
        session: RunSession,
        starters: Starters,
        save: Callable[[], object],
        save_as: Callable[[], object],
    ) -> None:
        super().__init__("Gallery")
        self._document, self._save_as = document, save_as
        self.labels = labels = Labels(document, save)
        self.suggester = Suggester(document, session, labels)
        self._training = LabelTraining(document, session, starters, labels)
        self._trained_at: int | None = None
        """The labels' revision when Train was pressed, until that run's suggestions are here."""
        self._suggestions = self.suggester.latest
        self._filters: list[str] = []
        self.grid, self.classes = Grid(Shelf(labels)), ClassList(labels)
        self.train_box = TrainBox(document, session, labels, self.suggester, self._training)
        self._make_controls()
        self._lay_out()

        self.tabs.currentChanged.connect(self._refill)
        self.tabs.tabBarClicked.connect(self._follow_click)
        self.only.activated.connect(self._refill)
        self.order.activated.connect(self._refill)
        self.origin.activated.connect(self._refill)
        self.zoom.valueChanged.connect(lambda place: self.grid.set_side(_SIDES[place]))
        self.grid.selection_changed.connect(self._show_selection)
        self.classes.chosen.connect(self._give)
        self.classes.refused.connect(document.refused)
        self.classes.dismissed.connect(self.take_focus)
        self.train_box.started.connect(self._follow_start)
        self.suggester.changed.connect(self._follow_suggestions)
        labels.listed.connect(self._follow_listing)
        labels.changed.connect(self._refresh)
        labels.informed.connect(self.toast.show_message)
        document.saved.connect(self._refresh)
        self._refresh()

    def _make_controls(self) -> None:
        self._title, self.summary = ElidedLabel(), ElidedLabel()
        self._title.setProperty("role", "heading")
        self.undo = button("Undo", partial(self._replay, self.labels.undo), tip="Undo the last change to the labels")
        self.redo = button("Redo", partial(self._replay, self.labels.redo), tip="Redo that change to the labels")
        self.save = button("Save…", self._save_as, tip="Save the graph, with the labels beside it")
        self.done = button("Show the network", self.leave, tip="Leave the gallery for the graph (Esc)")
        self.tabs = tab_bar(*(tab.value for tab in Tab))
        self.tabs.setElideMode(Qt.TextElideMode.ElideMiddle)
        self.tabs.setAccessibleName("Images to show")
        self.renew = button("Sort again", self._refill, "link", "Update the suggestions from your new labels")
        self.only, self.order = ComboBox(["Any label"]), ComboBox(["Least confident first", "Most confident first"])
        self.origin = ComboBox([origin.value for origin in Origin])
        self.zoom = QSlider(Qt.Orientation.Horizontal)
        self.zoom.setMaximum(len(_SIDES) - 1)
        self.zoom.setPageStep(1)
        self.zoom.setValue(_SIDES.index(self.grid.side))
        for control, name, width in (
            (self.origin, "Who gave the labels", 150),
            (self.only, "Label of the images", 140),
            (self.order, "Order of the images", 140),
            (self.zoom, "Size of the images", 80),
        ):
            control.setAccessibleName(name)
            control.setToolTip(name)
            control.setMinimumWidth(48)
            control.setMaximumWidth(width)
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._selected, self._how_to = label("", "strong"), ElidedLabel()
        self.remove = button("Remove label", partial(self._give, ""), tip="Leave them out of training (Delete)")
        self.keep = button("Keep label", self._keep, tip="The label is right (Shift+Enter)")
        self.accept = button("Accept", self._accept, "primary", "Use the suggestions as labels (Enter)")

    def _lay_out(self) -> None:
        top, side, foot = _bar("page_bar"), _bar("start"), _bar("page_foot")
        heading = column(None, self._title, self.summary, spacing=2)
        row(top, heading, self.undo, self.redo, 10, self.save, self.done, spacing=6, margins=(16, 9), grow=heading)
        side.setFixedWidth(264)
        column(side, self.classes, self.train_box, spacing=12, margins=(16, 14), grow=self.classes)
        filters = row(None, self.tabs, None, self.order, self.origin, self.only, 6, self.zoom, 16, spacing=8)
        for control in (self.order, self.origin, self.only, self.zoom):
            filters.setStretchFactor(control, 100)  # They get their full widths before the gap gets any.
        filters.setContentsMargins(2, 8, 0, 8)
        actions = self._selected, 4, self._how_to, self.renew, self.remove, self.keep, self.accept
        row(foot, *actions, spacing=8, margins=(18, 8), grow=self._how_to)
        self.toast.stay_above(foot)
        images = column(None, filters, self.grid, foot, grow=self.grid)
        body = row(None, side, images, grow=images)
        column(self, top, body, grow=body)

    def take_keys(self, commands: Mapping[str, QAction]) -> None:
        """Give the keys of the menus' commands, which are off here, to the page's own buttons."""
        pressed = {"undo": self.undo.click, "redo": self.redo.click, "train": self.train_box.train.click}
        for name, press in pressed.items():
            shortcut, command = QShortcut(self), commands[name]
            shortcut.setKeys(command.shortcuts())
            shortcut.activated.connect(press)
            command.changed.connect(lambda keys=shortcut, command=command: keys.setKeys(command.shortcuts()))

    def open(self, images: ImageList | None = None) -> None:
        """Show the page. `images` are the data node's, if they have just been listed."""
        if image_source(self._document) is None:
            self._document.refused.emit("Labelling needs an Images node with a folder. Drop a folder of photos.")
            return
        self.labels.load(images)
        super().open()
        self._refresh()

    def leave(self) -> None:
        self._training.update_graph()
        super().leave()
        self._document.informed.emit("To label more, choose Label the images in the Graph menu or on the Data tab.")

    def take_focus(self) -> None:
        self.grid.setFocus()

    def stop(self) -> None:
        """Give up all work on other threads, since the window is closing."""
        for part in (self.labels, self.suggester, self._training, self.grid.thumbnails):
            part.stop()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowActivate:
            self.labels.follow_file()
        return super().event(event)

    def showEvent(self, event: QShowEvent) -> None:
        self.suggester.set_wanted(True)
        self.train_box.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self.suggester.set_wanted(event.spontaneous())  # A window that is only minimised goes on.
        self.grid.thumbnails.stop()

    @property
    def tab(self) -> Tab:
        """The tab that is shown."""
        return list(Tab)[self.tabs.currentIndex()]

    @property
    def _origin(self) -> Origin:
        """The other tabs' images have no labels to filter by."""
        return list(Origin)[self.origin.currentIndex()] if self.tab in _WITH_LABELS else Origin.ANY

    def _show_tab(self, tab: Tab) -> None:
        if tab is self.tab:
            self._refill()
        else:
            self.tabs.setCurrentIndex(list(Tab).index(tab))

    def _follow_click(self, index: int) -> None:
        if index == self.tabs.currentIndex():
            self._refill()

    def _follow_listing(self) -> None:
        self._trained_at = None
        self.only.setCurrentIndex(0)
        self.origin.setCurrentIndex(0)
        self.grid.shelf = Shelf(self.labels)
        self.grid.reload_pictures()
        self._show_tab(Tab.ALL)

    def _follow_start(self) -> None:
        self._trained_at = self.labels.revision
        self.take_focus()

    def _follow_suggestions(self) -> None:
        """After Train, turn to the suggestions, unless the user is at work. Otherwise no image moves."""
        if (latest := self.suggester.latest) is self._suggestions:
            self._show_hint()
            return
        self._suggestions = latest
        is_awaited = self._trained_at is not None and not self._training.is_preparing
        is_typing = bool(self.classes.field.text())
        is_idle = self._trained_at == self.labels.revision and len(self.grid.selected_rows) < 2 and not is_typing
        if not self.grid.shelf.rows and not is_typing:
            self._refill()
        if latest and is_awaited and self.suggester.is_of_present_model:
            self._trained_at = None
            if is_idle:
                self._show_tab(Tab.SUGGESTED if latest.new and self.tab is not Tab.WRONG else Tab.WRONG)
            else:
                self.toast.show_message("The network is trained. See the tabs Suggested and Probably wrong.")
        self._refresh()

    def _refill(self, *_: object) -> None:
        only = self._filters[self.only.currentIndex() - 1] if self.only.currentIndex() > 0 else None
        shelf = fill_shelf(self.labels, self.tab, self.suggester.latest, only, self._origin)
        if self.tab is Tab.SUGGESTED and self.order.currentIndex():
            shelf.rows.reverse()
        self.grid.show_shelf(shelf)
        if self.isVisible() and not self.tabs.hasFocus():
            self.take_focus()
        self._refresh()

    def _refresh(self) -> None:
        labels, document = self.labels, self._document
        total, node = len(labels.images), document.data_node
        kind = document.type_of(node) if node else None
        self._title.setText(
            kind.parse_leniently(document.graph.nodes[node].settings).caption() if node and kind else ""
        )
        saved = "saved as you go" if is_draft(labels.path) else f"saved as you go, in {labels.path.name}"
        labelled, suggested = total - labels.counts[""], labels.suggested_count
        by_hand = f", {labelled - suggested:,} by hand" if suggested else ""
        self.summary.setText(f"{labelled:,} of {total:,} labelled{by_hand}  ·  {saved}" if total else "")
        self.summary.setToolTip(tooltip(f"The labels go to {labels.path}. The images are never changed."))
        if reason := labels.images.why_read_only:
            self.summary.set_text_and_tip(f"{counted(total, 'image')}  ·  {reason}")
        self.undo.setEnabled(labels.can_undo)
        self.redo.setEnabled(labels.can_redo)
        self.save.setText("Save as…" if document.path else "Save…")
        self.classes.setEnabled(bool(total) and not reason)
        self._count_tabs()
        if self._filters != labels.classes:
            self._filters, chosen = list(labels.classes), self.only.currentText()
            self.only.clear()
            self.only.addItems(["Any label", *map(labels.name_of, self._filters)])
            self.only.setCurrentIndex(max(self.only.findText(chosen), 0))
        is_suggesting = self.tab in (Tab.SUGGESTED, Tab.WRONG)
        self.renew.setVisible(is_suggesting and self.grid.shelf.suggestions is not self.suggester.latest)
        self.order.setVisible(self.tab is Tab.SUGGESTED)
        self.origin.setVisible(self.tab in _WITH_LABELS and (suggested > 0 or self._origin is not Origin.ANY))
        self._how_to.setText(_HOW_TO[self.tab] if self.grid.shelf.rows and not reason else "")
        self._show_hint()
        self._show_selection()
        self.grid.viewport().update()

    def _count_tabs(self) -> None:
        labels, latest = self.labels, self.suggester.latest
        counts = {Tab.ALL: len(labels.images), Tab.UNLABELLED: labels.counts[""]}
        if latest:
            counts[Tab.SUGGESTED] = min(len(latest.new), labels.counts[""])
            counts[Tab.WRONG] = len(fill_shelf(labels, Tab.WRONG, latest).rows)
        for place, tab in enumerate(Tab):
            self.tabs.setTabText(place, f"{tab.value}  {counts[tab]:,}" if tab in counts else tab.value)

    def _show_hint(self) -> None:
        if not self.labels.images:
            self.grid.hint = self.labels.error or "Listing the images…"
        elif self.tab in (Tab.SUGGESTED, Tab.WRONG) and self.suggester.latest is None:
            waiting = "The network is analysing the images…" if self.suggester.is_busy else ""
            self.grid.hint = (
                self.suggester.error or waiting or "This needs a trained network. Label a few images, and press Train."
            )
        elif self._origin is not Origin.ANY:
            self.grid.hint = "No image matches the filters."
        else:
            self.grid.hint = _NOTHING[Tab.ALL if self.only.currentIndex() > 0 else self.tab]
        if not self.grid.shelf.rows:
            self.grid.viewport().update()

    def _suggested(self) -> dict[int, str]:
        """The open suggestions for the selected images."""
        if self.grid.shelf.suggestions is None:
            return {}
        found = ((one, self.grid.shelf.suggestion(one)) for one in self.grid.selected_rows)
        return {one: suggestion.label for one, suggestion in found if suggestion}

    def _show_selection(self) -> None:
        rows, suggested = self.grid.selected_rows, self._suggested()
        self._selected.setText(f"{len(rows):,} selected" if self.grid.shelf.rows else "")
        is_editable = not self.labels.images.why_read_only
        self.remove.setVisible(is_editable)
        self.remove.setEnabled(any(self.labels.of_rows[one] for one in rows))
        self.keep.setVisible(self.tab is Tab.WRONG)
        self.keep.setEnabled(bool(suggested))
        self.accept.setVisible(is_editable and (self.tab in (Tab.SUGGESTED, Tab.WRONG) or bool(suggested)))
        self.accept.setEnabled(bool(suggested))
        self.accept.setText(f"Accept {len(suggested):,} suggestions" if len(suggested) > 1 else "Accept suggestion")

    def _assign(self, labels: Mapping[int, str], *, suggested: bool = False) -> None:
        if labels and self.labels.assign(labels, suggested=suggested):
            announce(self, f"Labelled {counted(len(labels), 'image')}")
            self.grid.advance()
        self.take_focus()

    def _give(self, name: str) -> None:
        if not (rows := self.grid.selected_rows):
            self.toast.show_message("Select the images first, and then their label.")
        self._assign(dict.fromkeys(rows, name))

    def _accept(self) -> None:
        self._assign(self._suggested(), suggested=True)

    def _keep(self) -> None:
        if self.labels.keep(one for one in self._suggested() if self.labels.of_rows[one]):
            self.grid.advance()
        self.take_focus()

    def _replay(self, step: Callable[[], list[int]]) -> None:
        self.grid.select_rows(step())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        text, key = event.text(), event.key()
        if not self.grid.hasFocus():  # Enter on a button, say, must label nothing.
            super().keyPressEvent(event)
        elif key in ENTER_KEYS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            if self.tab is Tab.WRONG:
                self._keep()
        elif key in ENTER_KEYS:
            self._accept()
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._give("")
        elif event.modifiers() == Qt.KeyboardModifier.ControlModifier:
            super().keyPressEvent(event)
        elif name := class_keys(self.labels).get(text):
            self._give(name)
        elif text.strip() and text.isprintable() and self.classes.isEnabled():
            self.classes.begin_typing(text)
        else:
            super().keyPressEvent(event)
