"""The built-in node types, one family a module, and those of installed plug-ins.

Each module lists its types in `TYPES`, and `REGISTRY` holds them all by name. A registered type's docstring is its help
text. `axes` has what several families share, and `plugins` loads the entry points.
"""

from ..declaration import NodeType
from ..document import BlockInput, BlockOutput
from . import (
    activations,
    attention,
    augmentation,
    convolution,
    dense,
    formula,
    gated,
    image_blocks,
    imported,
    losses,
    normalization,
    pooling,
    recurrent,
    resizing,
    resnets,
    sequences,
    shapes,
    sources,
    special_losses,
    tabular,
    tensors,
    text_encoder,
)
from .plugins import PluginRegistry

_FAMILIES = (
    sources,
    imported,
    dense,
    tabular,
    convolution,
    image_blocks,
    resnets,
    pooling,
    sequences,
    text_encoder,
    recurrent,
    formula,
    tensors,
    gated,
    attention,
    normalization,
    shapes,
    resizing,
    losses,
    special_losses,
    activations,
    augmentation,
)

_BUILT_IN: dict[str, type[NodeType]] = {
    kind.name: kind for kinds in (*(family.TYPES for family in _FAMILIES), (BlockInput, BlockOutput)) for kind in kinds
}
BUILT_IN = tuple(_BUILT_IN)
REGISTRY = PluginRegistry(_BUILT_IN)
