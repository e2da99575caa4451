"""Offering the graphs that an editor left unsaved when it died."""

from __future__ import annotations

import logging
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

from .....engine.errors import GradwireError
from .....nodes.document import Graph
from .....nodes.lowering import analyze
from .....nodes.runtime.wording import one_line
from ....authoring.graphs import load_graph
from ...state.document import Document
from ...widgets.banners import Banners
from ...widgets.dialogs import ask_choice
from ...widgets.text import folder_text
from .recovery_copies import Orphan, RecoveryCopy, RecoveryInfo, orphans

_MAX_SHOWN = 3


def _name(orphan: Orphan) -> str:
    return one_line(orphan.info.name[:80]) or "untitled"


def _description(orphan: Orphan) -> str:
    day = "today" if orphan.time.date() == date.today() else f"on {orphan.time.date()}"
    place = f" in {folder_text(Path(orphan.info.path).parent)[-80:]}" if orphan.info.path else ""
    when = f"{day} at {orphan.time:%H:%M}"
    return f"“{_name(orphan)}”{place} was not saved when Gradwire closed. There is a copy from {when}."


class RecoveryOffer:
    """Shows a banner for each copy that a crash left, and recovers or discards it as the user answers."""

    def __init__(
        self, document: Document, banners: Banners, restore: Callable[[Graph, str, RecoveryInfo, RecoveryCopy], None]
    ) -> None:
        """`restore` opens a recovered graph, given with its name, in a window that then owns the copy."""
        self._document, self._banners, self._restore = document, banners, restore
        self._waiting: list[Orphan] = []

    def offer(self, *, asked: bool = False) -> None:
        """Look for copies and show their banners. If the user `asked`, also say when there are none."""
        for orphan in self._waiting:
            self._banners.remove(orphan.folder)
        self._waiting = orphans()
        self._show()
        if asked and not self._waiting:
            self._banners.post("recovery", "There is no unsaved work to recover.", {}, role="notice")

    def _show(self) -> None:
        banners = self._banners
        banners.remove("recovery")
        for orphan in self._waiting[:_MAX_SHOWN]:
            answers = {"Recover": self._recover, "Discard…": self._discard, "Later": self._put_off}
            bound = {text: partial(answer, orphan) for text, answer in answers.items()}
            banners.post(orphan.folder, _description(orphan), bound, close="Later", role="notice")
        if (more := len(self._waiting) - _MAX_SHOWN) > 0:
            text = f"{more:,} older {'one follows' if more == 1 else 'ones follow'} as you answer these."
            banners.post("recovery", text, {"Later for all": self._put_all_off}, close="Later for all", role="notice")

    def _put_off(self, orphan: Orphan) -> None:
        self._waiting.remove(orphan)
        self._banners.remove(orphan.folder)
        self._show()

    def _put_all_off(self) -> None:
        del self._waiting[_MAX_SHOWN:]
        for orphan in list(self._waiting):
            self._put_off(orphan)

    def _claim(self, orphan: Orphan) -> RecoveryCopy | None:
        self._put_off(orphan)
        with self._document.showing_refusal():
            return orphan.claim()
        return None

    def _discard(self, orphan: Orphan) -> None:
        question = f"Permanently delete the unsaved work on “{_name(orphan)}”?"
        if ask_choice(question, ["Delete it"], careful=True) == 0 and (copy := self._claim(orphan)):
            copy.delete()

    def _recover(self, orphan: Orphan) -> None:
        if not (copy := self._claim(orphan)):
            return
        try:
            self._open(orphan, copy)
        except Exception as error:
            copy.release()
            why = str(error).partition(" Choose a .gradwire file")[0]  # The user chose none, and has no other copy.
            if not isinstance(error, GradwireError):
                logging.getLogger(__name__).warning("%s could not be opened.", copy.graph_file, exc_info=True)
                why = f"Opening {copy.graph_file} led to an unexpected {type(error).__name__}."
            self._waiting.insert(0, orphan)
            answers = {"Later": partial(self._put_off, orphan), "Discard…": partial(self._discard, orphan)}
            text = f"“{_name(orphan)}” cannot be recovered, and its copy is kept. {why[:600]}"
            self._banners.post(orphan.folder, text, answers, close="Later", role="error")

    def _open(self, orphan: Orphan, copy: RecoveryCopy) -> None:
        graph = load_graph(copy.graph_file)
        analyze(graph, lambda source: None)  # First, so that a graph that breaks it leaves the window as it was.
        self._restore(graph, _name(orphan), orphan.info, copy)
