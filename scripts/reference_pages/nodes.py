"""The node types and the training settings, from their declarations."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from gradwire.nodes.declaration import Family, NodeType, SettingInfo, TrainingSettings
from gradwire.nodes.library import BUILT_IN, REGISTRY

from .markup import code, prose, table

Shared = dict[str, list[SettingInfo]]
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


def _settings_table(settings: Iterable[SettingInfo]) -> str:
    rows = (
        (f"`{info.name}={json.dumps(info.default, ensure_ascii=False)}`", _values(info), prose(info.help))
        for info in settings
    )
    return table(("Setting", "Values", "Meaning"), rows)


def _settings(kind: type[NodeType]) -> list[SettingInfo]:
    return [info for info in kind.declared().values() if info.name != "bypass"]


def _shared(kinds: list[type[NodeType]]) -> Shared:
    """A node's main settings have no section, and stay with it. Of settings with one name, the commonest is shared."""
    settings = [info for kind in kinds for info in _settings(kind) if info.section]
    counts = Counter(map(repr, settings))
    commonest: dict[tuple[str, str], SettingInfo] = {}
    for info in settings:
        rival = commonest.get((info.section, info.name))
        if counts[repr(info)] > (counts[repr(rival)] if rival else 1):
            commonest[info.section, info.name] = info
    shared: Shared = defaultdict(list)
    for info in commonest.values():
        shared[info.section].append(info)
    return dict(shared)


def _shared_anchor(section: str) -> str:
    return "shared-" + re.sub(r"\W+", "-", section.lower())


def _entry(kind: type[NodeType], shared: Shared) -> Iterator[str]:
    yield f'### <a id="node-{kind.name}"></a>{kind.title} (`{kind.name}`)'
    yield from map(prose, kind.help())
    names = {
        "Inputs": [port.name for port in kind().input_ports()],
        "Outputs": [port.name for port in kind().output_ports()],
        "Also called": kind.aliases,
    }
    if names["Inputs"] == ["input"] and names["Outputs"] == ["output"]:
        del names["Inputs"], names["Outputs"]
    yield " ".join(f"{title}: {code(found)}." for title, found in names.items() if found)
    settings = _settings(kind)
    yield _settings_table(info for info in settings if info not in shared.get(info.section, ()))
    links = []
    for section, members in shared.items():
        if present := [info.name for info in members if info in settings]:
            which = "" if len(present) == len(members) else f" ({code(present)})"
            links.append(f"[{section}](#{_shared_anchor(section)}){which}")
    if links:
        yield f"Shared settings: {', '.join(links)}."


def parts() -> Iterator[str]:
    kinds = [REGISTRY[name] for name in BUILT_IN]
    families = {family: [kind for kind in kinds if kind.family is family] for family in Family}
    shared = _shared(kinds)
    overview = (
        (family, ", ".join(f"[{kind.title}](#node-{kind.name})" for kind in members))
        for family, members in families.items()
    )
    yield table(("Family", "Nodes"), overview)
    yield "## Training settings"
    yield _settings_table(TrainingSettings.declared().values())
    for family, members in families.items():
        yield f"## {family}"
        for kind in members:
            yield from _entry(kind, shared)
    yield "## Shared settings"
    for section, settings in shared.items():
        yield f'### <a id="{_shared_anchor(section)}"></a>{section}'
        yield _settings_table(settings)
