"""Keeping in view why a run broke off or could not be written, with the way to keep its weights."""

from __future__ import annotations

from collections.abc import Callable

from .....nodes.storage import paths
from ...state.run_controller import RunController
from ...widgets.banners import Banners


class RunFailures:
    def __init__(
        self,
        controller: RunController,
        banners: Banners,
        resume: Callable[[], object],
        save_model: Callable[[], object],
    ) -> None:
        self._controller, self._banners, self._resume, self._save_model = controller, banners, resume, save_model
        self._told = ""
        controller.changed.connect(self._show)

    def _show(self) -> None:
        controller = self._controller
        trouble = controller.trouble if controller.broke_off else (controller.result or {}).get("unsaved", "")
        if trouble == self._told:
            return
        self._told = trouble
        if controller.broke_off:
            log = f" The details are in {paths.log()}." * ("please report" in trouble.lower())
            text = f"{trouble} Resume continues from the last checkpoint.{log}"
            self._banners.post("run", text, {"Resume": self._resume}, role="error")
        elif trouble:
            self._banners.post("run", trouble, {"Save the model…": self._save_model}, role="error")
        else:
            self._banners.take_down("run")
