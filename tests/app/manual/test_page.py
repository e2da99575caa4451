"""Parsing a page of the manual."""

from gradwire.app.manual.page import parse_page

PAGE = """# A guide

See [settings](../reference/nodes.md#node-dense), [below](#whats-next) and [elsewhere](https://example.org/a.md).
![A picture](../images/a%20b.png)

<!-- Unseen. -->

## What's `next`?

| Term | Meaning |
|---|---|
| Epoch | One pass <script>over</script> the data |

```sh
# No heading, and [no link](nowhere.md) <b>
```

### <a id="stable"></a>Renamed

## Renamed
"""


def test_links_and_pictures_are_resolved_from_the_top_of_the_manual():
    page = parse_page("guides/a.md", PAGE)
    assert page.links == ["reference/nodes.md#node-dense", "guides/a.md#whats-next"]
    assert page.pictures == ["images/a b.png"]
    assert (
        'href="manual:/reference/nodes.md#node-dense"' in page.html and 'href="https://example.org/a.md"' in page.html
    )


def test_each_heading_has_an_anchor_of_its_own():
    page = parse_page("guides/a.md", PAGE)
    assert page.title == "A guide" and page.anchors > {"a-guide", "whats-next", "stable", "renamed"}
    assert len({heading.anchor for heading in page.headings}) == 4
    assert all(f'<a name="{anchor}">' in page.html for anchor in page.anchors)


def test_raw_html_is_shown_as_text_and_comments_are_not_shown():
    html = parse_page("a.md", PAGE).html
    assert "&lt;script&gt;" in html and "&lt;b&gt;" in html and "<script" not in html and "Unseen" not in html


def test_a_row_of_a_table_is_a_passage_of_its_own():
    (row,) = (passage for passage in parse_page("a.md", PAGE).passages if passage.term)
    assert (row.heading.text, row.term, row.text.strip()) == ("What's next?", "Epoch", "One pass over the data")
