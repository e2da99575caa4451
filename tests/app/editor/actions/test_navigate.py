"""Wiring with the keyboard alone."""


def test_a_skip_is_typed_into_the_free_input_and_stays_in_sight(spirals):
    spirals.click(spirals.node("dense_2"))
    spirals.press("Tab")
    spirals.say("add")
    spirals.press("W")
    spirals.say("toy")
    assert {wire.source for wire in spirals.graph.incoming["add_1"].values()} == {"dense_2", "toy_1"}
    spirals.press("Ctrl+Z")
    spirals.press("W")
    spirals.say("dense_1")
    assert not spirals.document.analysis.errors and not spirals.scene.is_crossed(
        spirals.scene.nodes["dense_2"].box.grown(-14)
    )
