"""Which views a node has, beyond its output for one sample, and which the network has as a whole."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...nodes.declaration import FLAT
from ...nodes.document import BlockInput, port_nodes
from ...nodes.document.graph import is_within
from ...nodes.library.gated import TFT, VariableSelection, variables_of
from ...nodes.library.image_blocks import ApplyKernels
from ...nodes.runtime.inputs.text import Tokens
from . import generative, projections
from .attention import attention_layers, attention_maps
from .feature_maps import kernels
from .focus import Focus
from .pictures import Picture, picture_of
from .probe import ActivationProbe
from .try_it import EncodedSample

View = Callable[[EncodedSample], Picture]

OVERVIEW = "Overview"
"""Asks for the first view of the whole network, if it has one."""
OUTPUT, BOUNDARY, ATTENTION, OVER_THE_PLANE = "Output", "Decision boundary", "Attention", "Unit maps"
RECONSTRUCTIONS, GENERATED, CODE, WALK = "Reconstructions", "Generated", "Latent sliders", "Interpolation"


def _port(probe: ActivationProbe, path: str, port: str, sample: EncodedSample) -> Picture:
    values = probe.value(probe.network.values[path][port], sample.batch)[0]
    return picture_of(probe.nodes[path].outputs[port], values, probe.sample_kind)


def _selection(probe: ActivationProbe, path: str, sample: EncodedSample) -> Picture:
    weights = probe.value(probe.network.values[path]["weights"], sample.batch)[0]
    wire = probe.type(f"{path}/{port_nodes(probe.setup.analysis.bodies[path], BlockInput)[0]}")
    note = "Mean over the steps" if weights.ndim > 1 else ""
    shares = weights.reshape(-1, weights.shape[-1]).mean(axis=0)
    return Picture("shares", shares, 0, tuple(variables_of(wire)), note=note)


def _is_planar(probe: ActivationProbe) -> bool:
    inputs = probe.schema.inputs
    return probe.has_data and [field.shape for field in inputs] == [(2,)] and not inputs[0].tokens


def overviews(probe: ActivationProbe, focus: Focus) -> dict[str, View]:
    """Return the views of the whole network by title, the most informative first."""
    views: dict[str, View] = {}
    if _is_planar(probe) and (task := probe.network.task(probe.network.main_head)):
        views[BOUNDARY] = partial(projections.boundary, probe, task)
    autoencoder = probe.cached("autoencoder", partial(generative.find_autoencoder, probe)) if probe.has_data else None
    if autoencoder and autoencoder.field and autoencoder.field.is_picture:
        views[RECONSTRUCTIONS] = partial(generative.reconstructions, probe, autoencoder.output, autoencoder.field)
    if generators := _generators(probe):
        views[GENERATED] = partial(generative.generated, probe, generators[0])
    if autoencoder:
        views[CODE] = partial(generative.decoded, probe, autoencoder, focus)
        views[WALK] = partial(generative.walk, probe, autoencoder, focus)
    return views


def _image_makers(probe: ActivationProbe) -> list[str]:
    return probe.cached("image makers", partial(generative.image_makers, probe))


def _generators(probe: ActivationProbe) -> list[str]:
    makers = _image_makers(probe)
    return probe.cached("generators", lambda: [path for path in makers if generative.can_generate(probe, path)])


def _leading_views(probe: ActivationProbe, path: str, focus: Focus) -> dict[str, View]:
    """Return the views that say more about a node than its plain output does."""
    node, views = probe.nodes[path], dict[str, View]()
    if path in _image_makers(probe) and probe.has_data:
        port, output = generative.image_port(probe, path), probe.output(path)
        if port in probe.inputs_of(output):
            field = next(field for field in probe.schema.inputs if field.port == port)
            views[RECONSTRUCTIONS] = partial(generative.reconstructions, probe, output, field)
    if path in _generators(probe):
        views[GENERATED] = partial(generative.generated, probe, path)
    if isinstance(node.settings, VariableSelection | TFT) and "weights" in node.outputs:
        views["Variable weights"] = partial(_selection, probe, path)
    if any(is_within(layer, path) for layer in attention_layers(probe)):
        views[ATTENTION] = partial(attention_maps, probe, path, focus)
    return views


def _further_views(probe: ActivationProbe, path: str, focus: Focus) -> dict[str, View]:
    node, wire, views = probe.nodes[path], probe.type(path), dict[str, View]()
    for name, inner in probe.nodes.items():
        if is_within(name, path) and isinstance(inner.settings, ApplyKernels) and not inner.settings.bypass:
            views.setdefault("Kernels", partial(kernels, probe, name, focus))
    for other in list(node.outputs)[1:]:
        if other not in ("map", "weights") and path != probe.setup.analysis.data_node:
            views[other.replace("_", " ").capitalize()] = partial(_port, probe, path, other)
    if node.settings.name == "embedding" and node.states:
        given = probe.setup.analysis.type_on(node.wires[0])
        if given and given.field and isinstance(given.field.tokens, Tokens):  # Only its ids go by frequency.
            views["PCA of tokens"] = partial(projections.token_map, probe, path)
    if probe.has_data and wire.axes == FLAT and wire.tensor.dtype == "float" and node.outputs:
        if _is_planar(probe):
            views[OVER_THE_PLANE] = partial(projections.over_the_plane, probe, path)
        views["PCA of samples"] = partial(projections.sample_map, probe, path)
    return views


def views_of(probe: ActivationProbe, path: str | None, focus: Focus) -> dict[str, View | None]:
    """Return a node's views by title, the most informative first. None stands for its plain output."""
    whole = overviews(probe, focus)
    if path is None or path not in probe.nodes:
        return {**whole}
    views: dict[str, View | None] = {**_leading_views(probe, path, focus), OUTPUT: None}
    views |= _further_views(probe, path, focus)
    if attention_layers(probe):
        views.setdefault(ATTENTION, partial(attention_maps, probe, path, focus))
    analysis = probe.setup.analysis
    if BOUNDARY in whole and path in (analysis.data_node, *analysis.losses, *analysis.outputs):
        views = {BOUNDARY: whole[BOUNDARY], **views}
    for title, view in whole.items():
        views.setdefault(title, view)
    return views
