"""The buttons that start, pause and end a run. Each says whether it keeps the weights."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from ..state import resuming
from ..state.run_session import RunSession
from ..state.run_state import Phase
from ..widgets.controls import set_role
from ..widgets.icon_button import IconButton
from ..widgets.layouts import row
from ..widgets.shortcuts import with_key

_NEW, _SAME = "new weights", "same weights"
_TRAIN_FACES = {
    Phase.PREPARING: ("play", "Starting", ""),
    Phase.RUNNING: ("pause", "Pause", ""),
    Phase.PAUSED: ("resume", "Resume", _SAME),
}
_TRAIN_TIPS = {
    Phase.PREPARING: "The run is getting ready",
    Phase.RUNNING: "Pause the run",
    Phase.PAUSED: "Continue the run from its current weights",
}


class RunControls(QWidget):
    """The run's buttons. Two of Train, Resume and Restart are shown at a time."""

    def __init__(self, session: RunSession, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session, self._commands = session, commands
        self.train = IconButton("play", "Train", "primary")
        self.resume = IconButton("resume", "Resume")
        self.restart = IconButton("restart", "Restart")
        self.step = IconButton("step", "Step")
        self.stop = IconButton("stop", "Stop")
        self.resume.set_face("resume", "Resume", _SAME)
        self.restart.set_face("restart", "Restart", _NEW)
        buttons = {
            "train": self.train,
            "go_on": self.resume,
            "restart": self.restart,
            "step": self.step,
            "stop": self.stop,
        }
        for name, button in buttons.items():
            button.clicked.connect(commands[name].trigger)
            commands[name].changed.connect(self._refresh)
        # With one width, nothing moves when one takes another's place.
        width = max(self.train.width_for("Starting"), self.train.width_for("Resume", _SAME))
        for button in (self.train, self.resume, self.restart):
            button.setFixedWidth(width)
        row(self, *buttons.values(), spacing=6)
        session.state.changed.connect(self._refresh)
        self._refresh()

    @property
    def main(self) -> IconButton:
        """The first button that is shown, which F5 presses."""
        return self.resume if self.train.isHidden() else self.train

    def _refresh(self) -> None:
        session = self._session
        resumes = resuming.should_resume(session)
        offers_resume = not session.state.active and resuming.can_resume(session)
        main_had_focus = self.main.hasFocus()
        # Hiding comes first, since three at once would widen a small window.
        shown = {self.train: not resumes, self.resume: offers_resume, self.restart: resumes or not offers_resume}
        for button in sorted(shown, key=shown.__getitem__):
            button.setVisible(shown[button])
        if main_had_focus:
            self.main.setFocus()
        self.train.set_face(*_TRAIN_FACES.get(session.state.phase, ("play", "Train", _NEW)))
        set_role(self.resume, "primary" if resumes else "")
        self.restart.setEnabled(session.state.active or resumes)
        self.stop.setEnabled(session.state.active)

        self._describe(self.train, "train", _TRAIN_TIPS.get(session.state.phase, "Start a run from new random weights"))
        self._describe(self.resume, "train" if resumes else "go_on", "Train further from the last run's weights")
        self._describe(self.restart, "restart", "Start over from new random weights. This run stays under Compare")
        weights = "the current weights" if session.state.active or resumes else "new random weights"
        self._describe(self.step, "step", f"Train on one batch from {weights}, then pause")
        self._describe(self.stop, "stop", "Stop: end the run, and keep its weights")

    def _describe(self, button: IconButton, command: str, tip: str) -> None:
        button.set_tip(with_key(tip, self._commands[command]))
