"""The built-in node types, one family a file."""

from ..declaration import Registry
from . import activations, augmentation, convolution, dense, losses, normalization, pooling, sequences, shapes, sources

REGISTRY: Registry = {
    node_type.name: node_type
    for family in (
        sources,
        dense,
        convolution,
        pooling,
        sequences,
        normalization,
        shapes,
        losses,
        activations,
        augmentation,
    )
    for node_type in family.TYPES
}
