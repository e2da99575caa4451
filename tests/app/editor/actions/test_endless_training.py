"""Training until the user stops it."""

from gradwire.app import api
from gradwire.app.editor.state.run_state import Phase


def test_stages_in_sequence_cannot_train_without_end(user):
    user.open_graph(api.new(template="dbn"))
    user.press("Ctrl+Shift+F5")
    assert "would never end" in user.message
    assert user.session.state.phase is Phase.IDLE and user.document.history.isClean()
