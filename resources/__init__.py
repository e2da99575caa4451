"""Files that ship with Gradwire: templates, pictures of their results, sample data, themes and the report's HTML."""

from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"
PREVIEWS = Path(__file__).parent / "previews"
SAMPLES = Path(__file__).parent / "samples"
ICONS = Path(__file__).parent / "icons"
REPORT = Path(__file__).parent / "report"
THEMES = Path(__file__).parent / "themes"
ICON = THEMES / "icon.svg"
MANUAL = Path(__file__).parents[1] / "docs"
"""It lies beside the packages, both in a checkout and in an install."""
