"""Searching the manual."""

from contextlib import closing

import pytest

from gradwire.app.manual.contents import Manual
from gradwire.app.manual.page import parse_page
from gradwire.app.manual.search import MARK, SearchIndex

PAGE = """# Birds

## Feeding

Penguins eat fish. An optimiser is of no use to them.

## Diving

They dive for fish, and this is how they do it.

| Species | Depth |
|---|---|
| Emperor | 500 metres |
"""


@pytest.fixture
def birds():
    with closing(SearchIndex([parse_page("guides/birds.md", PAGE)])) as index:
        yield index


@pytest.fixture(scope="module")
def index():
    manual = Manual()
    with closing(SearchIndex(map(manual.page, manual.paths))) as index:
        yield index


@pytest.mark.parametrize(
    ("query", "heading"),
    [
        ("How do they feed?", "Feeding"),
        ("dives", "Diving"),
        ("optimizers", "Feeding"),
        ("empe", "Diving"),
        ("pengiuns", "Feeding"),
    ],
)
def test_a_word_is_found_in_any_form_or_spelling_or_badly_typed(birds, query, heading):
    assert birds.search(query)[0].heading == heading


def test_a_vague_word_counts_for_little_even_where_it_is_rare(birds):
    assert birds.search("use metres")[0].heading == "Diving"


def test_words_that_the_manual_lacks_are_named_and_left_out(birds):
    query = "how many zebras dive?"
    assert birds.unknown_words(query) == ["zebras"] and birds.search(query)[0].words == {"dive", "diving"}


def test_a_hit_in_a_table_leads_to_its_row_and_marks_the_word(birds):
    (hit,) = birds.search("metres")
    assert hit.address.startswith("guides/birds.md#row-") and hit.excerpt == f"Emperor: 500 {MARK}metres{MARK}"


@pytest.mark.parametrize(
    "query", ["", "?", '"', "zebra AND (", "NEAR(x", "* ^ -", "\x00", "鳥", "½ ² ‿", "zebra " * 9999]
)
def test_any_text_is_a_valid_query(birds, query):
    assert [hit for hit in birds.search(query) if MARK not in hit.excerpt] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "page"),
    [
        ("how do I cross-validate?", "guides/tuning.md"),
        ("why is my loss NaN?", "concepts/troubleshooting.md"),
        ("how do I use my model in a program?", "guides/using-a-model.md"),
        ("my model is overfitting", "concepts/troubleshooting.md"),
        ("what is a hyperparameter?", "concepts/glossary.md"),
        ("my spreadsheet has empty cells", "guides/spreadsheet.md"),
        ("can I write my own layer?", "guides/idea.md"),
        ("one class has far fewer examples than the others", "concepts/validation.md#imbalanced"),
        ("how do I get the same result every time?", "concepts/training.md#reproducibility"),
        ("my accuracy is not improving", "concepts/troubleshooting.md"),
        ("how do I delete a node?", "concepts/graphs.md"),
        ("load_model", "reference/python.md#load_model"),
        ("tune hyperparameters", "guides/tuning.md"),
    ],
)
def test_an_ordinary_question_has_its_answer_first(index, question, page):
    assert index.search(question)[0].address.startswith(page)
