"""Which views a node has, beyond its output for one sample, and which the network has as a whole."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...nodes.declaration import FLAT
from ...nodes.document import BlockInput, port_nodes
from ...nodes.library.gated import TFT, VariableSelection, variables_of
from ...nodes.library.image_blocks import ApplyKernels
from . import generative, projections
from .attention import attention_layers, attention_maps
from .feature_maps import kernels
from .focus import Focus
from .pictures import Picture, picture_of
from .placeholder import is_placeholder
from .probe import Lens
from .try_it import Sample

View = Callable[[Sample], Picture]

OVERVIEW = "Overview"
"""Asks for the first view of the whole network, if it has one."""
OUTPUT, BOUNDARY, ATTENTION, OVER_THE_PLANE = "Output", "Boundary", "Attention", "Over the plane"
RECONSTRUCTIONS, GENERATED, CODE, WALK = "Reconstructions", "Generated", "Code sliders", "Walk"


def _port(lens: Lens, path: str, port: str, sample: Sample) -> Picture:
    return picture_of(lens.nodes[path].outputs[port], lens.value(lens.network.values[path][port], sample.batch)[0])


def _selection(lens: Lens, path: str, sample: Sample) -> Picture:
    weights = lens.value(lens.network.values[path]["weights"], sample.batch)[0]
    wire = lens.type(f"{path}/{port_nodes(lens.rig.analysis.bodies[path], BlockInput)[0]}")
    note = "Mean over the steps" if weights.ndim > 1 else ""
    shares = weights.reshape(-1, weights.shape[-1]).mean(axis=0)
    return Picture("shares", shares, 0, tuple(variables_of(wire)), note=note)


def _is_planar(lens: Lens) -> bool:
    inputs = lens.rig.data.schema.inputs
    return not is_placeholder(lens.rig.data) and [field.shape for field in inputs] == [(2,)] and not inputs[0].tokens


def overviews(lens: Lens, focus: Focus) -> dict[str, View]:
    """The views of the whole network by title, the most telling first."""
    views: dict[str, View] = {}
    if _is_planar(lens) and (head := lens.network.head(lens.network.main_head)):
        views[BOUNDARY] = partial(projections.boundary, lens, head)
    has_rows = not is_placeholder(lens.rig.data)
    coder = lens.once("autoencoder", partial(generative.find_autoencoder, lens)) if has_rows else None
    if coder and coder.field and coder.field.pixels and coder.field.shape[2] in (1, 3):
        views[RECONSTRUCTIONS] = partial(generative.reconstructions, lens, coder.output, coder.field)
    if generators := _generators(lens):
        views[GENERATED] = partial(generative.generated, lens, generators[0])
    if coder:
        views[CODE] = partial(generative.decoded, lens, coder, focus)
        views[WALK] = partial(generative.walk, lens, coder, focus)
    return views


def _image_makers(lens: Lens) -> list[str]:
    return lens.once("image makers", partial(generative.image_makers, lens))


def _generators(lens: Lens) -> list[str]:
    return lens.once("generators", lambda: [one for one in _image_makers(lens) if generative.can_generate(lens, one)])


def _leading_views(lens: Lens, path: str, focus: Focus) -> dict[str, View]:
    """Those that say more about a node than its plain output does."""
    node, views = lens.nodes[path], dict[str, View]()
    if path in _image_makers(lens) and not is_placeholder(lens.rig.data):
        port, output = generative.image_port(lens, path), lens.output(path)
        if port in lens.inputs_of(output):
            field = next(field for field in lens.rig.data.schema.inputs if field.port == port)
            views[RECONSTRUCTIONS] = partial(generative.reconstructions, lens, output, field)
    if path in _generators(lens):
        views[GENERATED] = partial(generative.generated, lens, path)
    if isinstance(node.settings, VariableSelection | TFT) and "weights" in node.outputs:
        views["Variable weights"] = partial(_selection, lens, path)
    if any(f"{layer}/".startswith(f"{path}/") for layer in attention_layers(lens)):
        views[ATTENTION] = partial(attention_maps, lens, path, focus)
    return views


def _further_views(lens: Lens, path: str, focus: Focus) -> dict[str, View]:
    node, wire, views = lens.nodes[path], lens.type(path), dict[str, View]()
    for name, inner in lens.nodes.items():
        if f"{name}/".startswith(f"{path}/") and isinstance(inner.settings, ApplyKernels) and not inner.settings.bypass:
            views.setdefault("Kernels", partial(kernels, lens, name, focus))
    for other in list(node.outputs)[1:]:
        if other not in ("map", "weights") and path != lens.rig.analysis.data_node:
            views[other.replace("_", " ").capitalize()] = partial(_port, lens, path, other)
    if node.settings.name == "embedding" and node.states:
        views["Tokens in 2-D"] = partial(projections.token_map, lens, path)
    if not is_placeholder(lens.rig.data) and wire.axes == FLAT and wire.tensor.dtype == "float" and node.outputs:
        if _is_planar(lens):
            views[OVER_THE_PLANE] = partial(projections.over_the_plane, lens, path)
        views["Samples in 2-D"] = partial(projections.sample_map, lens, path)
    return views


def views_of(lens: Lens, path: str | None, focus: Focus) -> dict[str, View | None]:
    """By title, the most telling first. None is the node's plain output."""
    whole = overviews(lens, focus)
    if path is None or path not in lens.nodes:
        return {**whole}
    views: dict[str, View | None] = {**_leading_views(lens, path, focus), OUTPUT: None}
    views |= _further_views(lens, path, focus)
    if attention_layers(lens):
        views.setdefault(ATTENTION, partial(attention_maps, lens, path, focus))
    if BOUNDARY in whole and (path == lens.rig.analysis.data_node or not lens.nodes[path].outputs):
        views = {BOUNDARY: whole[BOUNDARY], **views}
    for title, view in whole.items():
        views.setdefault(title, view)
    return views
