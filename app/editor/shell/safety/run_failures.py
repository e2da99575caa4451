"""Keeping in view why a run broke off or could not be written, with the way to keep its weights."""

from __future__ import annotations

from collections.abc import Callable

from .....nodes.storage import paths
from ...state.run_state import RunState
from ...widgets.banners import Banners


class RunFailures:
    """Shows a banner while the run has broken off or its folder cannot be written."""

    def __init__(
        self, state: RunState, banners: Banners, resume: Callable[[], object], save_model: Callable[[], object]
    ) -> None:
        self._state, self._banners, self._resume, self._save_model = state, banners, resume, save_model
        self._shown = ""
        state.changed.connect(self._show)

    def _show(self) -> None:
        state = self._state
        error = state.error if state.broke_off else state.unsaved
        if error == self._shown:
            return
        self._shown = error
        if state.broke_off:
            log = f" The details are in {paths.log()}." if "please report" in error.lower() else ""
            text = f"{error} Resume continues from the last checkpoint.{log}"
            self._banners.post("run", text, {"Resume": self._resume}, role="error")
        elif error:
            self._banners.post("run", error, {"Save the model…": self._save_model}, role="error")
        else:
            self._banners.remove("run")
