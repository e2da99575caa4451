"""What a figure says of a graph, before anything has a place: a panel for the graph, and one for each of its blocks."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from ...nodes.declaration import DataNode, Family, LossNode, NodeType, Port, SettingsError
from ...nodes.declaration.expressions import expressions_in
from ...nodes.document import BLOCK_PREFIX, Block, Graph, Node, PortNode, UserBlock, Wire, stem_of
from ...nodes.document.blocks import is_ensemble
from ...nodes.document.cards import frame_members
from ...nodes.lowering import Analysis
from ...nodes.numerals import number_text
from ..formatting import capitalized, count_text

_TOLD_OTHERWISE = {
    "inner",
    "inputs",
    "frozen",
    "shares",
    "bypass",
    "repeat",
    "ensemble_size",
    "shared_weights",
    "label",
    "pretrained",
    "pretrained_layer",
}
_COUNTED = "units", "filters"
_ANY_ORDER = "add", "multiply", "maximum", "minimum"


@dataclass(frozen=True)
class FigureCard:
    """What a node's box says."""

    title: str
    form: Literal["layer", "block", "port", "joint"] = "layer"
    """A joint stands for a wire that goes on in another column."""
    family: Family | None = None
    details: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    count: str = ""
    repeats: int = 1
    faulty: bool = False
    bypassed: bool = False


@dataclass(frozen=True)
class WireEnd:
    """Where a wire arrives, with the label of that port if it needs one."""

    card: str
    label: str = ""
    is_target: bool = False


@dataclass(eq=False)
class Flow:
    """All the wires from one output port, with the port's name and shape."""

    source: str
    name: str
    shape: str
    ends: list[WireEnd]


@dataclass(frozen=True)
class Frame:
    """A titled frame around some cards."""

    title: str
    cards: frozenset[str]
    color: str


@dataclass
class Panel:
    """The contents of the top-level graph, or of one block."""

    cards: dict[str, FigureCard]
    """Each after those that feed it."""
    flows: list[Flow]
    frames: list[Frame] = field(default_factory=list)
    letter: str = ""
    title: str = ""
    repeats: str = ""
    about: str = ""
    notes: list[str] = field(default_factory=list)


def _blocks(graph: Graph) -> list[Block]:
    """Those that are used, in the order in which a reader meets them."""
    bodies, found = [graph], dict[str, Block]()
    for body in bodies:
        for name in body.ordered():
            if (block := graph.registry.block(body.nodes[name].type)) and block.name not in found:
                found[block.name] = block
                bodies.append(block.body)
    return list(found.values())


def _letter(place: int) -> str:
    return (_letter(place // 26 - 1) if place >= 26 else "") + chr(ord("a") + place % 26)


def _value_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "×".join(map(_value_text, value))
    return number_text(value, 6) if isinstance(value, float) else str(value)


def _setting_text(name: str, value: Any) -> str:
    name = name.replace("_", " ")
    if isinstance(value, bool):
        return name if value else f"no {name}"
    if name in _COUNTED and isinstance(value, int):
        return f"{value} {name[:-1] if value == 1 else name}"
    return f"{name} {_value_text(value)}"


def _listed(settings: dict[str, Any]) -> str:
    return " · ".join(_setting_text(name, value) for name, value in settings.items())


def _caption(settings: NodeType, width: int | None) -> str:
    """The canvas's, but it has to be understood with no inspector beside it."""
    declared = settings.declared()
    if isinstance(settings, UserBlock):
        own = {name: getattr(settings, name) for name in declared if name not in UserBlock.model_fields}
        return _listed({name: value for name, value in own.items() if declared[name].kind != "path"})
    if not (caption := settings.caption()):
        chosen = {
            name: getattr(settings, name) for name in declared.keys() - _TOLD_OTHERWISE if declared[name].kind != "path"
        }
        return _listed({name: value for name, value in sorted(chosen.items()) if value != declared[name].default})
    if settings.family in (Family.CONVOLUTION, Family.POOLING):
        caption = re.sub(r"/ (\d+)(×\1\b)?", r"· stride \1", caption)
    first, dot, rest = caption.partition(" · ")
    if first in ("follows target", "target") and settings.follows_target:
        first = str(width) if width else "as wide as the target"
    if first.isdecimal() and (unit := next((name for name in _COUNTED if name in declared), None)):
        first = _setting_text(unit, int(first))
    return first + dot + rest


def _own_name(body: Graph, node: Node) -> str:
    """What the user has called it, by a label or by an id that does not just repeat its type."""
    stem, plain = stem_of(node.id), node.type.removeprefix(BLOCK_PREFIX)
    # An editable copy keeps the id of the built-in layer, and must not pass for that.
    is_copy = plain != node.type and stem != node.id and stem in body.registry
    named = stem not in (plain, plain.rstrip("0123456789")) and not is_copy
    return node.label or (capitalized(node.id.replace("_", " ")) if named else "")


class _Reader:
    """Reads one graph or block into a panel. A block's shapes and counts are those of its first use."""

    def __init__(self, body: Graph, prefixes: list[str], analysis: Analysis, letters: dict[str, str]) -> None:
        self.body, self.prefixes, self.analysis, self.letters = body, prefixes, analysis, letters
        self.places = {name: place for place, name in enumerate(body.nodes)}
        self.uses = Counter(node.type for node in body.nodes.values())

    def path(self, name: str) -> str:
        """Of a block that could not be opened, one that names nothing."""
        return (self.prefixes[0] if self.prefixes else "/") + name

    def title(self, node: Node) -> str:
        kind = self.body.registry.get(node.type)
        if kind and issubclass(kind, PortNode):
            return node.label or str(node.settings.get("label") or node.id.replace("_", " "))
        title = capitalized(kind.title) if kind else node.type
        if kind and node.type in self.letters and self.uses[node.type] > 1:
            title += node.id.removeprefix(stem_of(node.id)).replace("_", " ")
        return _own_name(self.body, node) or title

    def _varying(self, node: Node, kind: type[NodeType]) -> list[str]:
        """The expressions that are not the same in all uses, or that could not be worked out."""
        found = [self.analysis.resolved.get(prefix + node.id) for prefix in self.prefixes] or [None]
        return [
            name.replace("_", " ")
            + (" set by each use" if node.settings[name] == name else f" = {node.settings[name]}")
            for name in expressions_in(kind, node.settings)
            if None in found or len({repr(one.get(name)) for one in found if one}) > 1
        ]

    def card(self, node: Node) -> FigureCard:
        kind, path, title = self.body.registry.get(node.type), self.path(node.id), self.title(node)
        if kind is None:
            return FigureCard(title, details=("unknown type",), faulty=True)
        if issubclass(kind, PortNode):
            return FigureCard(title, "port")
        lowered, raw = self.analysis.nodes.get(path), self.analysis.resolved.get(path, node.settings)
        varying = self._varying(node, kind) if self.prefixes != [""] else []
        try:
            settings = kind.parse(raw)
            shapes = [wire.shape for wire in lowered.outputs.values()] if lowered else []
            caption = _caption(settings, shapes[0][-1] if shapes and shapes[0] else None)
        except SettingsError as error:
            settings = kind.parse_leniently(raw)
            caption = _listed({name: raw[name] for name in sorted(raw.keys() - _TOLD_OTHERWISE - error.faults.keys())})
        letter = f" ({self.letters[node.type]})" if node.type in self.letters else ""
        renamed = bool(_own_name(self.body, node)) and title.casefold() != kind.title.casefold()
        repeats = settings.copies if isinstance(settings, UserBlock) else 1
        remarks = {
            "bypassed": settings.bypass,
            "frozen": getattr(settings, "frozen", False),
            "mean of the members": is_ensemble(settings),
            "repeats share weights": getattr(settings, "repeat", 1) > 1 and getattr(settings, "shared_weights", False),
        }
        shares = getattr(settings, "shares", "")
        if isinstance(shares, str) and shares:
            owner = self.title(self.body.nodes[shares]) if shares in self.body.nodes else shares
            remarks[f"weights of {owner}"] = True
        problems = self.analysis.problems_at.get(path, ()) if kind.family is not Family.DATA else ()
        parameters = self.analysis.costs[path].parameters if lowered else 0
        return FigureCard(
            title if renamed else title + letter,
            "block" if letter else "layer",
            kind.family,
            (" · ".join(filter(None, [capitalized(kind.title) + letter if renamed else "", caption])),),
            (*varying, " · ".join(remark for remark, holds in remarks.items() if holds)),
            count_text(parameters) if parameters else "",
            repeats,
            any(problem.severity == "error" for problem in problems),
            settings.bypass,
        )

    def _end(self, wire: Wire, known_as: tuple[str, ...]) -> WireEnd:
        node = self.body.nodes[wire.target]
        kind, inputs = self.body.class_of(node), self.body.ports(node)[0]
        if issubclass(kind, LossNode) and wire.target_port in ("prediction", "target"):
            return WireEnd(node.id, is_target=wire.target_port == "target")
        label = next((port.label for port in inputs if port.name == wire.target_port and len(inputs) > 1), "")
        if wire.target_port in ("left", "right") and kind is not NodeType:
            ordered = getattr(kind.parse_leniently(node.settings), "operation", "") not in _ANY_ORDER
            label = wire.target_port if ordered else ""
        if node.type == "concatenate" and len(inputs) > 2:  # Wires arrive in whichever order crosses least.
            label = wire.target_port.replace("input", "part")
        label = label.replace("_", " ")
        return WireEnd(node.id, "" if label.casefold() in ("input", *known_as) else label)

    def flows(self, node: Node) -> list[Flow]:
        outputs, found = self.body.ports(node)[1], []
        used = {wire.source_port for wire in self.body.outgoing[node.id]}
        ports = [port for port in outputs if port.name in used]
        ports += map(Port, sorted(used - {port.name for port in ports}))
        is_data = issubclass(self.body.class_of(node), DataNode)
        for port in ports:
            obvious = len(outputs) == 1 or (is_data and port.name in ("features", "images", "text") and len(ports) <= 2)
            name = "" if obvious else port.label
            lowered = self.analysis.nodes.get(self.path(node.id))
            shape = str(lowered.fragment.types.get(port.name, "")) if lowered else ""
            known_as = name.casefold(), self.title(node).casefold()
            wires = [wire for wire in self.body.outgoing[node.id] if wire.source_port == port.name]
            wires.sort(key=lambda wire: (self.places[wire.target], wire.target_port))
            found.append(Flow(node.id, name, shape, [self._end(wire, known_as) for wire in wires]))
        return found

    def panel(self) -> Panel:
        body = self.body
        nodes = [body.nodes[name] for name in body.ordered()]
        written = sorted(body.annotations.values(), key=lambda one: one.position[::-1])
        frames = [
            Frame(one.text, frozenset(frame_members(body, one)), one.color) for one in written if one.kind == "frame"
        ]
        return Panel(
            {node.id: self.card(node) for node in nodes},
            [flow for node in nodes for flow in self.flows(node)],
            [frame for frame in frames if frame.cards],
            notes=[one.text for one in written if one.kind == "note" and one.text.strip()],
        )


def panels_of(graph: Graph, analysis: Analysis, name: str) -> list[Panel]:
    """Return a panel for the graph, titled `name`, and one for each block that it uses."""
    blocks = _blocks(graph)
    letters = {BLOCK_PREFIX + block.name: _letter(place + 1) for place, block in enumerate(blocks)}
    top = _Reader(graph, [""], analysis, letters)
    panels = [top.panel()]
    panels[0].title, panels[0].letter = name, "a" if blocks else ""
    for block in blocks:
        uses = [path for path, body in analysis.bodies.items() if body is block.body]
        prefixes = [*dict.fromkeys(path.rpartition("/")[0] + "/" for use in uses for path in analysis.members[use])]
        panel = _Reader(block.body, prefixes, analysis, letters).panel()
        panel.letter, panel.title = letters[BLOCK_PREFIX + block.name], capitalized(block.title)
        if len(prefixes) > 1:
            outer, _, within = uses[0].partition("/")
            noun = "member" if analysis.is_ensemble(uses[0]) else "repeat"
            repeated = f" the first {noun} of" if prefixes[0] != f"{uses[0]}/" and not within else ""
            panel.about = f"Numbers as in{repeated} {top.title(graph.nodes[outer])}"
        panels.append(panel)
    bodies = [graph, *(block.body for block in blocks)]
    for panel, type_name in zip(panels[1:], letters, strict=True):
        counts = [
            card.repeats
            for body, holder in zip(bodies, panels, strict=True)
            for name, card in holder.cards.items()
            if body.nodes[name].type == type_name
        ]
        if max(counts) > 1:
            panel.repeats = "× " + ", ".join(map(str, counts if len(set(counts)) > 1 else counts[:1]))
    return panels
