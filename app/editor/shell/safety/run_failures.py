"""Keeping in view why a run broke off or could not be written, with the way to keep its weights."""

from __future__ import annotations

from collections.abc import Callable

from .....nodes.storage import paths
from ...state.run_state import RunState
from ...widgets.banners import Banners


class RunFailures:
    def __init__(
        self,
        state: RunState,
        banners: Banners,
        resume: Callable[[], object],
        save_model: Callable[[], object],
    ) -> None:
        self._state, self._banners, self._resume, self._save_model = state, banners, resume, save_model
        self._told = ""
        state.changed.connect(self._show)

    def _show(self) -> None:
        state = self._state
        trouble = state.error if state.broke_off else (state.result or {}).get("unsaved", "")
        if trouble == self._told:
            return
        self._told = trouble
        if state.broke_off:
            log = f" The details are in {paths.log()}." * ("please report" in trouble.lower())
            text = f"{trouble} Resume continues from the last checkpoint.{log}"
            self._banners.post("run", text, {"Resume": self._resume}, role="error")
        elif trouble:
            self._banners.post("run", trouble, {"Save the model…": self._save_model}, role="error")
        else:
            self._banners.take_down("run")
