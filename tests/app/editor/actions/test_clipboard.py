"""Copying and pasting nodes."""

from gradwire.app import api


def test_a_paste_that_is_wider_than_the_view_is_shown_whole(user):
    user.open_graph(api.new(template="unet"))
    for keys in ("A", "Ctrl+C", "Ctrl+N", "Ctrl+V"):
        user.press(keys)
    assert len(user.graph.nodes) == 8 and user.canvas.in_view.holds(user.scene.extent.grown(-26))
