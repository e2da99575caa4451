"""The node types and the training settings, from their declarations."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from gradwire.app.manual.markup import table
from gradwire.app.manual.node_entries import (
    Shared,
    listed_settings,
    node_anchor,
    node_entry,
    settings_table,
    shared_anchor,
)
from gradwire.nodes.declaration import Family, Layer, Learner, NodeType, SettingInfo, TrainingSettings
from gradwire.nodes.library import BUILT_IN, REGISTRY


def _shared(kinds: list[type[NodeType]]) -> Shared:
    """A node's main settings have no section, and stay with it. Of settings with one name, the commonest is shared."""
    settings = [info for kind in kinds for info in listed_settings(kind) if info.section]
    counts = Counter(map(repr, settings))
    commonest: dict[tuple[str, str], SettingInfo] = {}
    for info in settings:
        rival = commonest.get((info.section, info.name))
        if counts[repr(info)] > (counts[repr(rival)] if rival else 1):
            commonest[info.section, info.name] = info
    shared = defaultdict(list)
    for info in commonest.values():
        most = max(counts[repr(other)] for other in settings if other.section == info.section)
        if counts[repr(info)] > most / 4:  # With a rare one in the section, most nodes would have to list the others.
            shared[info.section].append(info)
    layers_only = [info for info in listed_settings(Layer) if info not in listed_settings(Learner)]
    groups = {}
    for section, members in shared.items():
        # Only layers with matrices or filters have an initialiser, so its settings are a group of their own.
        of_layers = [info for info in members if info in layers_only]
        groups[section] = [info for info in members if info not in of_layers]
        if of_layers:
            groups["Initialisation"] = of_layers
    groups["Composite"] = [REGISTRY["glu"].declared()["inner"]]
    groups["Loss"] = [REGISTRY["squared_error"].declared()["weight"]]
    groups["Masks"] = [REGISTRY["random_shift"].declared()["with_mask"]]
    return groups


def parts() -> Iterator[str]:
    kinds = [REGISTRY[name] for name in BUILT_IN]
    families = {family: [kind for kind in kinds if kind.family is family] for family in Family}
    shared = _shared(kinds)
    overview = (
        (family, ", ".join(f"[{kind.title}](#{node_anchor(kind)})" for kind in members))
        for family, members in families.items()
    )
    yield table(("Family", "Nodes"), overview)
    yield "## Training settings"
    yield settings_table(TrainingSettings.declared().values())
    for family, members in families.items():
        yield f"## {family}"
        for place, kind in enumerate(members):
            yield f'### <a id="{node_anchor(kind)}"></a>{kind.title} (`{kind.name}`)'
            yield from node_entry(kind, shared, earlier=members[:place])
    yield "## Shared settings"
    for section, settings in shared.items():
        yield f'### <a id="{shared_anchor(section)}"></a>{section}'
        yield settings_table(settings)
