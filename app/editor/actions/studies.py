"""The actions that begin a study, and the one that chooses a cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QInputDialog

from ...cluster.connection import check_address
from ...studies.comparability import require_folds
from .study_dialogs import AblationDialog, CrossValidationDialog, SweepDialog

if TYPE_CHECKING:
    from ..shell.window import Window

_ABOUT_CLUSTERS = (
    "Runs and studies go to the Dask scheduler at this address.\n"
    "Use only a cluster that you trust: it gets your data, and this machine runs what it answers."
)


def cross_validate(window: Window) -> None:
    if not window.study_controller.may_start():
        return
    with window.document.showing_refusal():
        require_folds(window.document.graph)
        dialog = CrossValidationDialog(window, window.document)
        if dialog.exec():
            window.study_controller.start(dialog.plan()[0])
        dialog.deleteLater()


def sweep(window: Window) -> None:
    if window.study_controller.may_start():
        dialog = SweepDialog(window, window.document)
        if dialog.exec():
            window.document.vary(dialog.varied)
            window.study_controller.start(dialog.plan()[0])
        dialog.deleteLater()


def ablate(window: Window) -> None:
    document = window.document
    paths = [document.place.prefix + name for name in document.selected]
    if not paths:
        document.refused.emit("Select the nodes first. The graph is then trained with them and without.")
    elif window.study_controller.may_start():
        dialog = AblationDialog(window, document, paths)
        if dialog.exec():
            window.study_controller.start(dialog.plan()[0])
        dialog.deleteLater()


def choose_cluster(window: Window) -> None:
    preferences, controller = window.window_manager.preferences, window.controller
    last = controller.scheduler or preferences.get("scheduler", "tcp://127.0.0.1:8786")
    address, given = QInputDialog.getText(window, "Cluster", _ABOUT_CLUSTERS, text=last)
    with window.document.showing_refusal():
        if given:
            check_address(address := address.strip())
            controller.set_device("auto", address)
            preferences.set("scheduler", address)
    window.menus.refresh()
