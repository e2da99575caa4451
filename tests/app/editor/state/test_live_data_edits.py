"""What the window says about the split and the learned rows."""

import pytest

from gradwire.app import api


@pytest.mark.slow
def test_a_larger_validation_share_that_cannot_be_had_is_explained(user):
    user.open_graph(api.new(template="penguins"))
    user.document.configure(None, {"epochs": 100_000})
    user.settle()
    user.click(user.window.toolbar.train)
    user.wait(lambda: user.session.state.history.last_step > 10)
    user.document.configure(user.document.data_node, {"validation": 0.5})
    user.wait(lambda: "Validation has 69 of 344 rows" in user.message)
