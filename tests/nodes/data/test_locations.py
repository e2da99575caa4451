"""The sample data that ships with the product."""

from gradwire import resources


def test_the_samples_are_small_and_credited():
    assert sum(path.stat().st_size for path in resources.SAMPLES.parent.rglob("*") if path.is_file()) < 5_000_000
    credits = (resources.SAMPLES / "CREDITS.md").read_text(encoding="utf-8")
    assert all(f"`{path.name}" in credits for path in resources.SAMPLES.iterdir() if path.suffix != ".md")
