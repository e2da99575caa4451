"""Shortening a run's name to the room that it has."""

from gradwire.app.editor.views.runs import elide_changes


def test_a_run_with_little_room_for_its_name_is_known_by_its_own_value(themed):
    assert elide_changes("dense_1 units 64 → 16", 400) == "dense_1 units 64 → 16"
    short = elide_changes("dense_1 units 64 → 16", 90)
    assert short.startswith("dense") and short.endswith("→ 16") and "64" not in short
