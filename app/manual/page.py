"""One page of Markdown, parsed into the HTML that Qt shows, its anchors and links, and the passages to search."""

import html
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

SCHEME = "manual"
"""In a page's HTML, links and pictures within the manual have URLs of this scheme, with paths from its top."""

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_ANCHOR = re.compile(r'<a id="([\w-]+)">')
_UNSEEN = re.compile(r"</a>|<!--.*-->\s*", re.DOTALL)
_TABLE = {"cellspacing": "0", "cellpadding": "6", "width": "100%"}


@dataclass(frozen=True)
class Heading:
    """A heading. `level` is 1 for the page's title."""

    level: int
    text: str
    anchor: str


@dataclass
class Passage:
    """What a search can find: the prose under a heading, or one row of a table there."""

    heading: Heading
    anchor: str
    term: str = ""
    """The first cell of a row, which says what the row is about."""
    text: str = ""
    column: str = ""
    """The title of a row's first column, which says what kind of thing its term is."""


@dataclass
class Page:
    """A parsed page. `path` is its file's path from the top of the manual."""

    path: str
    html: str = ""
    headings: list[Heading] = field(default_factory=list)
    anchors: set[str] = field(default_factory=set)
    links: list[str] = field(default_factory=list)
    """The addresses of the files that it links to, as `PATH` or `PATH#ANCHOR`."""
    pictures: list[str] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)

    @property
    def title(self) -> str:
        """The first heading."""
        return self.headings[0].text if self.headings else self.path


def slug(heading: str) -> str:
    """Return the anchor that GitHub and the site give a heading."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")


def _plain_text(inline: Token) -> str:
    pieces = (child for child in inline.children or () if child.type not in ("html_inline", "image"))
    return "".join(" " if piece.type == "softbreak" else piece.content for piece in pieces)


def _add_anchor(inline: Token, name: str) -> None:
    inline.children = [Token("html_inline", "", 0, content=f'<a name="{name}"></a>'), *(inline.children or ())]


def _resolve(token: Token, attribute: str, page: Page, found: list[str]) -> None:
    """Make a link within the manual absolute, and add its address to `found`."""
    target = urlsplit(str(token.attrs[attribute]))
    if target.scheme:
        return
    path = posixpath.join(posixpath.dirname(page.path), unquote(target.path)) if target.path else page.path
    address = posixpath.normpath(path) + (f"#{unquote(target.fragment)}" if target.fragment else "")
    found.append(address)
    token.attrs[attribute] = f"{SCHEME}:/{address}"


def _all_tokens(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from _all_tokens(token.children or ())


def _adapt(tokens: Sequence[Token], page: Page) -> None:
    """Resolve the links, and keep no raw HTML but anchors. Comments go, and any other is shown as text."""
    for token in _all_tokens(tokens):
        if token.type == "link_open":
            _resolve(token, "href", page, page.links)
        elif token.type == "image":
            _resolve(token, "src", page, page.pictures)
        elif token.type == "table_open":
            token.attrs.update(_TABLE)
        elif token.type == "th_open":
            token.attrs["align"] = "left"
        elif token.type in ("html_inline", "html_block"):
            if anchor := _ANCHOR.fullmatch(token.content):
                page.anchors.add(anchor[1])
                token.content = f'<a name="{anchor[1]}"></a>'
            else:
                token.content = "" if _UNSEEN.fullmatch(token.content) else html.escape(token.content)


def _divide(tokens: Sequence[Token], page: Page) -> None:
    """Collect the headings and the passages, and give each an anchor."""
    section = row = None
    column = ""
    for place, token in enumerate(tokens):
        opener = tokens[place - 1].type
        if opener == "heading_open":
            text = _plain_text(token)
            heading = Heading(int(tokens[place - 1].tag[1]), text, slug(text))
            if heading.anchor in page.anchors:  # GitHub and the site number repeats differently, so none is linked.
                heading = Heading(heading.level, text, f"heading-{place}")
            page.headings.append(heading)
            page.anchors.add(heading.anchor)
            page.passages.append(section := Passage(heading, heading.anchor))
            _add_anchor(token, heading.anchor)
        elif opener == "th_open":
            column = _plain_text(token) if tokens[place - 2].type == "tr_open" else column
        elif section is None:
            continue
        elif opener == "td_open" and tokens[place - 2].type == "tr_open":
            page.passages.append(row := Passage(section.heading, f"row-{place}", _plain_text(token), column=column))
            _add_anchor(token, row.anchor)
        elif opener == "td_open" and row:
            row.text += _plain_text(token) + " "
        elif token.type == "inline":
            section.text += _plain_text(token) + " "
        elif token.type == "fence" and token.info != "text":  # Plain blocks are diagrams and lines of usage.
            section.text += token.content


def _box_code(tokens: Sequence[Token]) -> None:
    """Put each block of code into a table of one cell, since Qt pads nothing else."""
    for token in tokens:
        if token.type == "fence":
            cell = f'<td class="code"><pre>{html.escape(token.content.rstrip())}</pre></td>'
            token.type = "html_block"
            token.content = f'<table width="100%" cellpadding="10"><tr>{cell}</tr></table>'


def parse_page(path: str, markdown: str) -> Page:
    """Parse the page that lies at `path` within the manual."""
    page, tokens = Page(path), _MARKDOWN.parse(markdown)
    _adapt(tokens, page)
    _divide(tokens, page)
    _box_code(tokens)
    page.html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return page
