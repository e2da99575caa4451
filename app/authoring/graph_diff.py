"""The difference between two graphs: in words, and as an edit."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...nodes import document
from ...nodes.declaration import LossNode, Settings, TrainingSettings
from ...nodes.document import UNSET, AddNode, AddWire, Batch, DefineBlock, Edit, Graph, Node, SetSetting
from ...nodes.runtime.tasks.classes import chooses_threshold


@dataclass(frozen=True)
class Change:
    """One difference between two graphs, in words. For a setting, it also has the address and the new value."""

    text: str
    address: str = ""
    """For a setting, `ID.SETTING`."""
    value: Any = None
    of_wires: bool = False


def _value(value: Any) -> str:
    return (value or "none") if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _overrides(owner: str, before: Any, after: Any) -> Iterator[str]:
    """Say which values a block's use newly gives to the nodes within it. Nothing is said if either is malformed."""
    sides = before, after
    if all(isinstance(side, dict) and all(isinstance(one, dict) for one in side.values()) for side in sides):
        for path, settings in after.items():
            for name, value in settings.items():
                if before.get(path, {}).get(name) != value:
                    yield f"{owner}/{path} {name.replace('_', ' ')} → {_value(value)}"


def _settings(owner: str, kind: type[Settings], old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Change]:
    for name in dict.fromkeys([*old, *new]):
        default = info.default if (info := kind.declared().get(name)) else None
        before, after = (json.loads(json.dumps(side.get(name, default))) for side in (old, new))
        if before == after:
            continue
        if name in ("bypass", "frozen"):
            off, on = ("restored", "bypassed") if name == "bypass" else ("unfroze", "froze")
            text = f"{on if after else off} {owner}"
        elif name == "inner" and (overrides := list(_overrides(owner, before, after))):
            text = ", ".join(overrides)
        else:
            title = name.removeprefix(f"{owner}_").replace("_", " ")
            text = f"{owner} {title} {_value(before)} → {_value(after)}".removeprefix("training ")
        yield Change(text, f"{owner}.{name}", after)


def _held(graph: Graph, name: str, other: Graph, loose: list[str]) -> list[str]:
    """Those of the other graph's `loose` nodes that lie within this node, if it is a block."""
    kind, _, title = graph.nodes[name].type.partition(":")
    inner = block.body.nodes if kind == "block" and (block := graph.registry.blocks.get(title)) else {}
    return [one for one in loose if one in inner and inner[one].type == other.nodes[one].type]


def _contents(old: Graph, new: Graph, prefix: str = "") -> Iterator[Change]:
    kept = [name for name, node in new.nodes.items() if name in old.nodes and old.nodes[name].type == node.type]
    come, gone = ([name for name in graph.nodes if name not in kept] for graph in (new, old))
    for words, graph, blocks, other, loose in (
        ("grouped {nodes} as {block}", new, come, old, gone),
        ("ungrouped {block} into {nodes}", old, gone, new, come),
    ):
        for name in list(blocks):
            if held := _held(graph, name, other, loose):
                yield Change(words.format(nodes=", ".join(held), block=prefix + name))
                blocks.remove(name)
                loose[:] = [one for one in loose if one not in held]
    yield from (Change(f"inserted {prefix}{name}") for name in come)
    yield from (Change(f"removed {prefix}{name}") for name in gone)
    for name in kept:
        kind = new.class_of(new.nodes[name])
        yield from _settings(prefix + name, kind, old.nodes[name].settings, new.nodes[name].settings)
    for verb, ours, others in (("wired", new, {*old.wires}), ("unwired", old, {*new.wires})):
        for wire in (wire for wire in ours.wires if wire not in others):
            yield Change(f"{verb} {prefix}{wire.source} → {prefix}{wire.target}", of_wires=True)


def changes(old: Graph, new: Graph) -> list[Change]:
    """Return all differences that affect training. Positions on the canvas do not."""
    found = [*_contents(old, new), *_settings("training", TrainingSettings, old.training, new.training)]
    for name, block in new.registry.blocks.items():
        if before := old.registry.blocks.get(name):
            within = _contents(before.body, block.body, f"block {name}/")
            found += (replace(one, text=one.text.replace(f"block {name}/", f"{name}/")) for one in within)
            defaults = ({exposed.name: exposed.default for exposed in one.settings} for one in (before, block))
            found += _settings(f"block {name}", Settings, *defaults)
    return found


def summary(found: list[Change]) -> str:
    """Sum up changes in a few words for the loss curve. Wires are named only if nothing else changed."""
    texts = [change.text for change in found if not change.of_wires] or [change.text for change in found[:1]]
    first = ", ".join(text[:60] for text in texts[:2])
    return f"{first} and {len(texts) - 2} more" if len(texts) > 2 else first


def thresholds_chosen_since(graph: Graph, trained: Graph) -> dict[str, Any]:
    """Return the thresholds and positive classes that `graph` has and `trained` lacks, by `ID.SETTING`.

    They are chosen once a run has ended, so its checkpoints do not have them.
    """
    if _targets(graph) != _targets(trained):
        return {}
    chosen: dict[str, Any] = {}
    for name, node in graph.nodes.items():
        then = trained.nodes.get(name)
        if then and then.type == node.type and issubclass(trained.registry[node.type], LossNode):
            is_fixed = not chooses_threshold(node.settings)
            keys = [key for key in ("positive", "threshold") if is_fixed and key in node.settings]
            chosen |= {
                f"{name}.{key}": node.settings[key] for key in keys if node.settings[key] != then.settings.get(key)
            }
            if "threshold" in keys and chooses_threshold(then.settings):
                chosen[f"{name}.threshold_for"] = "fixed"
            if (least := node.settings.get("min_confidence", 0.0)) != then.settings.get("min_confidence", 0.0):
                chosen[f"{name}.min_confidence"] = least
    return chosen


def _targets(graph: Graph) -> list[Any]:
    return [node.settings["target"] for node in graph.nodes.values() if "target" in node.settings]


def _as_known(node: Node, present: Graph | None) -> Node:
    """A node that is there already keeps its place and its mark."""
    known = present.nodes.get(node.id) if present else None
    if known is None or known.type != node.type:
        return node
    return replace(known, settings=node.settings, automatic=node.automatic)


def edit_towards(graph: Graph, wanted: Graph, *, afresh: bool = False) -> Edit:
    """Return the edit that gives a graph another's nodes, wires, blocks and training settings.

    A node keeps its position and mark if the graph has one of the same id and type, unless `afresh` is set.
    """
    edits: list[Edit] = [document.delete(graph, graph.nodes)]
    for name, block in wanted.registry.blocks.items():
        body, present = Graph(graph.registry), None if afresh else graph.registry.blocks.get(name)
        body.fill_from(block.body, partial(_as_known, present=present.body if present else None))
        if present:
            body.annotations = dict(present.body.annotations)
        edits.append(DefineBlock(name, replace(block, body=body)))
    edits += [AddNode(_as_known(node, None if afresh else graph)) for node in wanted.nodes.values()]
    edits += [AddWire(wire, (wanted if afresh else graph).points.get(wire, ())) for wire in wanted.wires]
    edits += [SetSetting(None, name, wanted.training.get(name, UNSET)) for name in graph.training | wanted.training]
    return Batch(tuple(edits))
