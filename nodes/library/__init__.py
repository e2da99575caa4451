"""The built-in node types, one family a file."""

from ..declaration import Registry
from . import activations, convolution, dense, losses, normalization, pooling, shapes, sources

REGISTRY: Registry = {
    node_type.name: node_type
    for family in (sources, dense, convolution, pooling, normalization, shapes, losses, activations)
    for node_type in family.TYPES
}
