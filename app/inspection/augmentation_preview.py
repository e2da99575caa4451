"""What augmentation makes of a few training images, found without a run."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.backends import Backend
from ...engine.compiler import Program, prune
from ...engine.graph import ops, random
from ...nodes.data import DataReport
from ...nodes.declaration import Family
from ...nodes.lowering import Analysis, splice
from ...nodes.runtime.cards import overlay_mask, visible_channels


def augmentations(analysis: Analysis) -> list[str]:
    """List the augmentation nodes that images reach before any layer, in order."""
    found: list[str] = []
    for name, node in analysis.nodes.items():
        given = analysis.type_on(node.wires[0]) if node.settings.family is Family.AUGMENT else None
        direct = all(wire.source in (analysis.data_node, *found) for wire in node.wires)
        if given and given.field and given.field.pixels and direct:
            found.append(name)
    return found


def _after_originals(originals: NDArray[Any], changed: NDArray[Any]) -> NDArray[Any]:
    """Reorder rounds of changed samples, so that each original is followed by its own."""
    rounds = np.concatenate([originals, changed]).reshape(-1, *originals.shape)
    return rounds.swapaxes(0, 1).reshape(-1, *originals.shape[1:])


def augmented(analysis: Analysis, report: DataReport, samples: int, times: int) -> list[NDArray[Any]]:
    """Return each sample's picture, followed by `times` augmented ones. The analysis must be for training."""
    chain = augmentations(analysis)
    if not chain or not analysis.data_node or not report.glimpse:
        return []
    graph, values = splice(analysis, [analysis.data_node, *chain])
    field = analysis.nodes[chain[-1]].outputs["output"].field
    assert field is not None and field.pixels is not None
    graph.outputs = {port: value for port, value in values[chain[-1]].items() if port in ("output", "mask")}
    # The samples take turns, since Mixup blends each with its neighbour in the batch.
    feeds = {port: np.concatenate([batch[:samples]] * times) for port, batch in report.glimpse.items()}
    program = Program(prune(graph), len(feeds[field.port]), Backend(), {})
    program.run(feeds | {ops.STEP_KEY: random.key_for(analysis.training.seed, 0)})
    pixels = _after_originals(report.glimpse[field.port][:samples], program.results()["output"])
    low, high = report.glimpse[field.port].min(), report.glimpse[field.port].max()
    step = field.pixels
    levels = (pixels * step.scale + step.mean) / step.white
    if high * step.scale + step.mean < step.white / 8 or low * step.scale + step.mean < -1e-3 * step.white:
        levels = (pixels - low) / (high - low or 1)
    pictures = list(visible_channels(np.rint(255 * levels.clip(0, 1)).astype(np.uint8)))
    moved, given = program.results().get("mask"), report.glimpse.get("target")
    if moved is None or given is None or given.shape[1:] != moved.shape[1:] or moved.dtype.kind != "i":
        return pictures
    return list(map(overlay_mask, pictures, _after_originals(given[:samples], moved)))
