"""A node type's entry in the reference, from its declaration. A plug-in's entry is made when it is asked for."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...nodes.declaration import NodeType, SettingInfo
from .markup import code, definitions, prose

Shared = Mapping[str, Sequence[SettingInfo]]
"""The settings that many nodes have in common, by the title of their group."""

_SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
_SHORT_RULES = {"names": "names", "path": "path", "pair": "size", "integers": "integers"}
_LINKED_FROM = 3
"""If a node has this many settings in common with an earlier one, its entry links to that one's."""


def _range(info: SettingInfo) -> str:
    """Return a few words on a setting's values, or nothing. The default already shows a number's type."""
    limits = dict(info.limits)
    if info.kind == "width":
        return f'1–{limits["le"]:,} or `"target"`'
    if info.kind in ("integer", "number"):
        if limits.keys() == {"ge", "le"}:
            return f"{limits['ge']:,}–{limits['le']:,}"
        return ", ".join(f"{_SIGNS[key]}{bound:,}" for key, bound in info.limits)
    return _SHORT_RULES.get(info.kind, "")


def _row(info: SettingInfo) -> tuple[str, str]:
    setting, meaning = f"`{info.name}={json.dumps(info.default, ensure_ascii=False)}`", prose(info.help)
    if values := _range(info):
        return f"{setting} ({values})", meaning
    if info.kind == "choice":
        return setting, f"{meaning} Choices: {code(info.choices)}."
    if info.kind in ("integer", "number", "flag", "text"):
        return setting, meaning
    return setting, f"{meaning} Give {prose(info.rule)}."


def settings_table(settings: Iterable[SettingInfo]) -> str:
    """List each setting's default, values and help."""
    return definitions("Setting", map(_row, settings))


def listed_settings(kind: type[NodeType]) -> list[SettingInfo]:
    """Return the settings of a type, except `bypass`, which nearly all types have."""
    return [info for info in kind.declared().values() if info.name != "bypass"]


def shared_anchor(section: str) -> str:
    """Return the anchor of a section of shared settings."""
    return "shared-" + re.sub(r"\W+", "-", section.lower())


def node_anchor(kind: type[NodeType]) -> str:
    """Return the anchor of a type's entry. It has the type's name in graph files, which never changes."""
    return f"node-{kind.name}"


def _names(kind: type[NodeType]) -> str:
    """List a type's ports unless they are the usual ones, and the aliases that differ from its title."""
    names: dict[str, Sequence[str]] = {
        "Inputs": [port.name for port in kind().input_ports()],
        "Outputs": [port.name for port in kind().output_ports()],
        "Also called": [alias for alias in kind.aliases if alias.lower() not in (kind.title.lower(), kind.name)],
    }
    if names["Inputs"] == ["input"] and names["Outputs"] == ["output"]:
        del names["Inputs"], names["Outputs"]
    return " ".join(f"{title}: {code(found)}." for title, found in names.items() if found)


def node_entry(kind: type[NodeType], shared: Shared, earlier: Sequence[type[NodeType]] = ()) -> Iterator[str]:
    """Yield the paragraphs and tables under a type's heading.

    The `shared` settings are linked, and not repeated. So are those in common with the most similar `earlier` type.
    """
    yield from map(prose, kind.help())
    yield _names(kind)
    own = listed_settings(kind)
    links = []
    for title, members in shared.items():
        if present := [info.name for info in members if info in own]:
            which = "" if len(present) == len(members) else f" ({code(present)})"
            links.append(f"[{title}](#{shared_anchor(title)}){which}")
        own = [info for info in own if info not in members]
    in_common = {other: [info for info in listed_settings(other) if info in own] for other in earlier}
    similar = max(earlier, key=lambda other: len(in_common[other]), default=None)
    if similar and len(in_common[similar]) >= _LINKED_FROM:
        names = code(info.name for info in in_common[similar])
        yield f"Settings as in [{similar.title}](#{node_anchor(similar)}): {names}."
        own = [info for info in own if info not in in_common[similar]]
    yield settings_table(own)
    if links:
        yield f"Shared settings: {', '.join(links)}."
