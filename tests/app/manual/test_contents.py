"""The manual is whole: every page is listed, and every link, anchor and picture leads somewhere."""

from pathlib import Path

import pytest

from gradwire.app.editor.state.activities import ACTIVITIES
from gradwire.app.manual.contents import Manual, view_address
from gradwire.app.manual.page import slug
from gradwire.nodes.library import BUILT_IN, REGISTRY

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
VIEWS = sorted({title for activity in ACTIVITIES for title in activity.left + activity.right})


@pytest.fixture(scope="module")
def manual():
    return Manual()


def broken_links(manual, paths):
    def leads_somewhere(address):
        path, _, anchor = address.partition("#")
        if path.startswith("..") or not (manual.folder / path).exists():
            return False
        return not anchor or anchor in manual.page(path).anchors

    pages = map(manual.page, paths)
    return [(page.path, one) for page in pages for one in page.links + page.pictures if not leads_somewhere(one)]


def test_the_contents_list_every_page_once(manual):
    pages = [page.relative_to(manual.folder).as_posix() for page in manual.folder.rglob("*.md")]
    assert sorted(manual.paths) == sorted(pages), "Bring docs/contents.yml up to date"
    assert [path for path in pages if manual.title(path) != manual.page(path).title] == []


def test_the_manuals_links_lead_somewhere_within_it(manual):
    assert broken_links(manual, manual.paths) == []


def test_the_links_of_the_pages_beside_the_manual_lead_somewhere():
    assert broken_links(Manual(ROOT), ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"]) == []


def test_a_broken_link_anchor_or_picture_is_found(tmp_path):
    (tmp_path / "a.md").write_text("# A\n[1](#a) [2](a.md#b) [3](c.md) [4](../a.md) ![5](d.png)", encoding="utf-8")
    assert [address for _, address in broken_links(Manual(tmp_path), ["a.md"])] == [
        "a.md#b",
        "c.md",
        "../a.md",
        "d.png",
    ]


def test_every_node_has_an_entry(manual):
    anchors = {manual.node_address(REGISTRY[name]).removeprefix("reference/nodes.md#") for name in BUILT_IN}
    assert len(anchors) == len(BUILT_IN) and anchors <= manual.page("reference/nodes.md").anchors


def test_every_view_has_a_section_and_a_picture(manual):
    for title in VIEWS:
        path, anchor = view_address(title).split("#")
        assert anchor in manual.page(path).anchors and f"images/view-{slug(title)}.png" in manual.page(path).pictures


def test_every_guide_has_a_picture(manual):
    guides = [path for path in manual.paths if path.startswith(("guides/", "tutorial"))]
    assert guides and [path for path in guides if not manual.page(path).pictures] == []


def test_the_pictures_are_all_shown_and_renewable_and_small(manual, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from picture_scenes import SCENES

    files = list((manual.folder / "images").iterdir())
    shown = {picture for path in manual.paths for picture in manual.page(path).pictures}
    assert {f"images/{file.name}" for file in files} == shown
    assert {file.stem for file in files} == {name for scene in SCENES for name in scene.names}
    assert sum(file.stat().st_size for file in files) < 2_000_000
