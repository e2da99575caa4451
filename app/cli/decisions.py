"""The decisions of `gradwire new` as text, each with the option that reverses it."""

import shlex

from ..authoring.starters.decisions import Decision


def explain(decision: Decision) -> str:
    keep = " ".join(f"--keep {shlex.quote(name)}" for name in decision.columns)
    remedies = {
        "leak": f"If you will know {'it' if len(decision.columns) == 1 else 'them'} when you predict, add {keep}.",
        "id": f"To learn from it, add {keep}.",
        "group": f"To learn from it and split at random, add {keep}.",
        "copies": f"If they are separate observations, add {keep}.",
        "time": f"To split at random, add {keep}.",
        "number": "For classes, add --task classify.",
        "category": "For a number, add --task regress.",
    }
    return f"{decision.message} {remedies.get(decision.kind, '')}".strip()
