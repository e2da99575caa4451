"""Listing the templates."""

from typing import TypedDict

from ..authoring.graphs import load_template, template_names
from .runner import job


class Template(TypedDict):
    """A graph that comes with Gradwire."""

    name: str
    summary: str


class TemplatesResult(TypedDict):
    """What `templates` returns."""

    templates: list[Template]


@job("Listing")
def templates() -> TemplatesResult:
    """List the templates that `new` can start from.

    Returns:
        `templates`, each with its `name` and `summary`. The simplest come first.

    Example:
        >>> api.templates()["templates"][0]["name"]
        'spirals'
    """
    return {"templates": [{"name": name, "summary": load_template(name).description} for name in template_names()]}
