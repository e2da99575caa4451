"""The node types of blocks, which are graphs that stand as one node in another.

A user's block is a stored graph, and a composite layer is a function that draws one. In both, the ports are nodes.
"""

from __future__ import annotations

import keyword
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

import pydantic

from ..declaration import Builder, Family, Learner, NodeType, Port, Ports, Registry, Signal, setting
from ..storage.limits import MAX_REPEATS

BLOCK_PREFIX = "block:"
SIZE_NAMES = ("height", "width", "channels", "steps", "features", "index")
"""Known to every expression in a block: its first input's sizes, and which repeat it is, from 0."""


class PortNode(NodeType):
    """The base of the nodes that stand for a block's ports inside it."""

    family = Family.BLOCK

    label: str = setting("", "The port's label on the block.")

    def caption(self) -> str:
        return self.label

    def build(self, builder: Builder, x: Signal) -> dict[str, Signal]:
        return {"output": x}


class BlockInput(PortNode):
    """Inside a block, provides one of the block's inputs.

    The port has this node's id as its name. Expressions can read its sizes, as in input_1.channels.
    """

    name = "block_input"
    title = "Block input"

    def input_ports(self) -> Ports:
        return ()


class BlockOutput(PortNode):
    """Inside a block, marks one of the block's outputs.

    The port has this node's id as its name. When a block repeats, each output feeds the input in the same position, and
    any other inputs stay the same.
    """

    name = "block_output"
    title = "Block output"

    def input_ports(self) -> Ports:
        return (Port("input", takes_classes=True, takes_tokens=True),)

    def output_ports(self) -> Ports:
        return ()


class Container(Learner):
    """The base of node types that stand for a graph."""

    inner: dict[str, dict[str, Any]] = setting({}, "Overrides the settings of nodes inside this one, by path.")


class UserBlock(Container):
    """The base of the node types that are generated for a graph's own blocks."""

    family = Family.BLOCK

    repeat: int = setting(1, "Number of times to run the block, each on the previous result.", ge=1, le=MAX_REPEATS)
    shared_weights: bool = setting(False, "Use the same weights in all repeats.")
    ensemble_size: int = setting(
        1,
        "Number of members: copies of the block that train side by side with their own weights. "
        "The output is their mean.",
        ge=1,
        le=MAX_REPEATS,
    )

    @property
    def copies(self) -> int:
        """The number of the block's repeats or members. If there are several, their numbers are part of the paths."""
        return max(self.repeat, self.ensemble_size)

    def caption(self) -> str:
        if self.ensemble_size > 1:
            return f"{self.ensemble_size} members"
        if self.repeat == 1:
            return ""
        return f"× {self.repeat} · shared" if self.shared_weights else f"× {self.repeat}"


def is_ensemble(node: NodeType) -> bool:
    """Return whether a node is a block with several members."""
    return isinstance(node, UserBlock) and node.ensemble_size > 1 and not node.bypass


@dataclass(frozen=True)
class ExposedSetting:
    """A setting that a block exposes. It is `like` a built-in one, given as `TYPE.SETTING`, or else a plain number.

    For a setting that all blocks have, the type is `block:`.
    """

    name: str
    default: Any
    like: str = ""


def may_expose(name: str) -> bool:
    """Return whether a block's setting may have this name."""
    taken = hasattr(UserBlock, name) or name in UserBlock.model_fields or name in SIZE_NAMES or keyword.iskeyword(name)
    return re.fullmatch(r"(?!model_)[a-z][a-z0-9_]{0,39}", name) is not None and not taken


def _field(base: Registry, exposed: ExposedSetting) -> tuple[Any, Any]:
    type_name, _, name = exposed.like.partition(".")
    declared = (UserBlock if type_name == BLOCK_PREFIX else base.get(type_name, NodeType)).model_fields.get(name)
    if declared is None:
        return int if isinstance(exposed.default, int) else float, setting(exposed.default, "A setting of this block.")
    annotation = Annotated[(declared.annotation, *declared.metadata)] if declared.metadata else declared.annotation
    return annotation, setting(exposed.default, declared.description or "", validate_default=True)


@lru_cache(maxsize=256)
def block_type(
    name: str, title: str, description: str, inputs: Ports, outputs: Ports, fields: ExposedFields
) -> type[UserBlock]:
    """Generate the node type of a block. Equal definitions get the same class."""

    class Defined(UserBlock):
        def input_ports(self) -> Ports:
            return inputs

        def output_ports(self) -> Ports:
            return outputs

    about = f"{description or 'A block of your own.'}\n\nDouble-click it to go inside."
    kind: type[UserBlock] = pydantic.create_model("Block", __base__=Defined, __doc__=about, **fields.make())
    kind.name, kind.title = BLOCK_PREFIX + name, title
    return kind


@dataclass(frozen=True)
class ExposedFields:
    """A block's exposed settings as a cache key. It is hashable, though a default may be a list."""

    base: Registry
    settings: tuple[ExposedSetting, ...]

    def __hash__(self) -> int:
        return hash(repr(self.settings))

    def make(self) -> dict[str, Any]:
        """Return the pydantic fields by name."""
        return {exposed.name: _field(self.base, exposed) for exposed in self.settings}
