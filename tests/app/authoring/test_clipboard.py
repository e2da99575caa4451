"""Copying nodes as text, and pasting them."""

from gradwire.app import api
from gradwire.app.authoring import clipboard


def test_pasted_nodes_share_weights_among_themselves():
    builder = api.GraphBuilder()
    builder.add("dense", builder.add("dense"), shares="dense_1")
    graph = builder.graph
    edit, names, _ = clipboard.paste(graph, clipboard.from_text(clipboard.to_text(graph, graph.nodes), graph), (0, 300))
    graph.apply(edit)
    assert names == ["dense_3", "dense_4"] and graph.nodes["dense_4"].settings["shares"] == "dense_3"
