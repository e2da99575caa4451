"""Reopening a study's trial in the window."""

from pathlib import Path

import pytest

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase


@pytest.mark.slow
def test_a_trials_fold_does_not_stay_in_the_graph(user):
    api.new("mine.gradwire", template="penguins")
    api.sweep("mine.gradwire", {"dense_1.units": [7]}, folds=2, settings={"training.epochs": 1}, workers=1)
    user.window.files.open_path(Path("mine.gradwire"))
    user.open_tab(user.window.views.left, "Study")
    user.click(user.window.views.study.reopen)
    user.wait(lambda: user.session.state.phase is Phase.ENDED)
    assert user.graph.nodes["dense_1"].settings["units"] == 7 and user.session.state.has_weights
    assert not {"folds", "fold", "fold_role"} & user.graph.nodes[user.document.data_node].settings.keys()
