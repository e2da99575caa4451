"""Files that ship with Gradwire: templates, sample data and themes."""

from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"
SAMPLES = Path(__file__).parent / "samples"
THEMES = Path(__file__).parent / "themes"
