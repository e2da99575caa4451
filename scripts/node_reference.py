"""Write docs/nodes.md from the declarations of the node types and the training settings."""

import json
from pathlib import Path

from gradwire.nodes.declaration import Family, Settings, TrainingSettings
from gradwire.nodes.library import BUILT_IN, REGISTRY

PAGE = Path(__file__).parents[1] / "docs" / "nodes.md"

INTRODUCTION = """# Nodes and settings

`scripts/node_reference.py` writes this page from the declarations. Shapes leave out the batch, and channels come last.
Every node with an input and an output also has the setting `bypass`, which hands its first input on untouched.
"""


def settings_table(kind: type[Settings]) -> list[str]:
    rows = [
        f"| `{info.name}` | `{json.dumps(info.default)}` | {info.rule} | {info.help} |"
        for info in kind.declared().values()
        if info.name != "bypass"
    ]
    return ["\n".join(["| Setting | Default | Values | Meaning |", "|---|---|---|---|", *rows])] if rows else []


def reference() -> str:
    parts = [INTRODUCTION.strip(), "## Training settings", *settings_table(TrainingSettings)]
    for family in Family:
        parts.append(f"## {family}")
        for kind in (kind for kind in map(REGISTRY.__getitem__, BUILT_IN) if kind.family is family):
            sides = {"Inputs": kind().input_ports(), "Outputs": kind().output_ports()}
            ports = [
                f"{side}: {', '.join(f'`{port.name}`' for port in found)}." for side, found in sides.items() if found
            ]
            ports += [f"Also found as: {', '.join(f'`{alias}`' for alias in kind.aliases)}."] if kind.aliases else []
            parts += [f"### {kind.title} (`{kind.name}`)", *kind.help(), " ".join(ports), *settings_table(kind)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
