"""The actions that begin a study, and the one that chooses a cluster."""

from __future__ import annotations

from PySide6.QtWidgets import QInputDialog

from ...cluster.connection import check_address
from ...studies.comparability import require_folds
from .context import ActionContext
from .study_dialogs import AblationDialog, CrossValidationDialog, SweepDialog

_ABOUT_CLUSTERS = (
    "Runs and studies go to the Dask scheduler at this address.\nUse only a cluster that you trust: it receives your "
    "data, and its replies can run code on this machine."
)


def _ask_and_start(context: ActionContext, dialog: CrossValidationDialog | SweepDialog | AblationDialog) -> None:
    if dialog.exec():
        if isinstance(dialog, SweepDialog):
            context.document.vary(dialog.varied)
        context.study_controller.start(dialog.plan()[0])
    dialog.deleteLater()


def cross_validate(context: ActionContext) -> None:
    """Ask for the number of folds, and start a cross-validation."""
    if not context.study_controller.may_start():
        return
    with context.document.showing_refusal():
        require_folds(context.document.graph)
        _ask_and_start(context, CrossValidationDialog(context.parent, context.document))


def sweep(context: ActionContext) -> None:
    """Ask which settings to vary, and start a sweep."""
    if context.study_controller.may_start():
        _ask_and_start(context, SweepDialog(context.parent, context.document))


def ablate(context: ActionContext) -> None:
    """Ask what to put in the place of the selected nodes, and start an ablation."""
    document = context.document
    paths = [document.place.prefix + name for name in document.selected]
    if not paths:
        document.refused.emit("Select the nodes to test first. The graph is then trained with and without them.")
    elif context.study_controller.may_start():
        _ask_and_start(context, AblationDialog(context.parent, document, paths))


def choose_cluster(context: ActionContext) -> None:
    """Ask for a Dask scheduler's address, and send later runs and studies there."""
    preferences, session = context.preferences, context.session
    last = session.options.scheduler or preferences.get("scheduler", "tcp://127.0.0.1:8786")
    address, given = QInputDialog.getText(context.parent, "Cluster", _ABOUT_CLUSTERS, text=last)
    with context.document.showing_refusal():
        if given:
            address = address.strip()
            check_address(address)
            session.options.set_device("auto", address)
            preferences.set("scheduler", address)
