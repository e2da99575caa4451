"""Listing the templates."""

from __future__ import annotations

from typing import Any

from ..authoring.graphs import load_template, template_names


def templates() -> dict[str, Any]:
    """The templates, each with its name and summary."""
    return {"templates": [{"name": name, "summary": load_template(name).description} for name in template_names()]}
