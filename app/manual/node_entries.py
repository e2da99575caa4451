"""A node type's entry in the reference, from its declaration. A plug-in's entry is made when it is asked for."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ...nodes.declaration import NodeType, SettingInfo
from .markup import code, prose, table

Shared = Mapping[str, Sequence[SettingInfo]]
"""The settings that several nodes have alike, by their section in the inspector."""

_SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
_SHORT_RULES = {"flag": "boolean", "names": "names", "path": "path", "pair": "size", "integers": "integers"}


def _values(info: SettingInfo) -> str:
    if info.kind == "choice":
        return code(info.choices)
    if info.kind == "width":
        return f'1–{dict(info.limits)["le"]:,} or `"target"`'
    if info.kind in ("integer", "number"):
        limits = dict(info.limits)
        if limits.keys() == {"ge", "le"} and info.kind == "integer":
            return f"{limits['ge']:,}–{limits['le']:,}"
        return " ".join([info.kind, *(f"{_SIGNS[key]}{bound:,}" for key, bound in info.limits)])
    return _SHORT_RULES.get(info.kind, prose(info.rule))


def settings_table(settings: Iterable[SettingInfo]) -> str:
    """Return a table with each setting's default, values and help."""
    rows = (
        (f"`{info.name}={json.dumps(info.default, ensure_ascii=False)}`", _values(info), prose(info.help))
        for info in settings
    )
    return table(("Setting", "Values", "Meaning"), rows)


def listed_settings(kind: type[NodeType]) -> list[SettingInfo]:
    """Return the settings of a type, except `bypass`, which nearly all types have."""
    return [info for info in kind.declared().values() if info.name != "bypass"]


def shared_anchor(section: str) -> str:
    """Return the anchor of a section of shared settings."""
    return "shared-" + re.sub(r"\W+", "-", section.lower())


def node_anchor(kind: type[NodeType]) -> str:
    """Return the anchor of a type's entry. It has the type's name in graph files, which never changes."""
    return f"node-{kind.name}"


def node_entry(kind: type[NodeType], shared: Shared) -> Iterator[str]:
    """Yield the paragraphs and tables under a type's heading. The `shared` settings are linked, and not repeated."""
    yield from map(prose, kind.help())
    names: dict[str, Sequence[str]] = {
        "Inputs": [port.name for port in kind().input_ports()],
        "Outputs": [port.name for port in kind().output_ports()],
        "Also called": kind.aliases,
    }
    if names["Inputs"] == ["input"] and names["Outputs"] == ["output"]:
        del names["Inputs"], names["Outputs"]
    yield " ".join(f"{title}: {code(found)}." for title, found in names.items() if found)
    settings = listed_settings(kind)
    yield settings_table(info for info in settings if info not in shared.get(info.section, ()))
    links = []
    for section, members in shared.items():
        if present := [info.name for info in members if info in settings]:
            which = "" if len(present) == len(members) else f" ({code(present)})"
            links.append(f"[{section}](#{shared_anchor(section)}){which}")
    if links:
        yield f"Shared settings: {', '.join(links)}."
