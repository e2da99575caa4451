"""The fixes that the table page offers come with the messages, whatever their wording."""

from pathlib import Path

import pytest

from gradwire.app.authoring.table_setup.choices import TableChoices
from gradwire.app.authoring.table_setup.notices import notice_from
from gradwire.app.authoring.table_setup.survey import check_survey, survey_table
from gradwire.nodes.runtime.notices import Fix, Notice

HEADER = "size,town,price\n"
ROWS = "".join(f"{n % 7},{('Köln', 'Bonn')[n % 2]},{n * 7 % 11}.5\n" for n in range(30))


def survey_of(text, encoding="utf-8", **settings):
    Path("t.csv").write_bytes(text.encode(encoding))
    return check_survey(survey_table(TableChoices({"path": str(Path("t.csv").absolute()), **settings})))


def about_the_file(survey):
    return [notice for notice in survey.notices() if not notice.columns]


@pytest.mark.parametrize(
    ("text", "more", "setting"),
    [
        (HEADER + ROWS, {"encoding": "cp1252"}, "encoding"),
        (HEADER + ROWS + "\0", {}, "encoding"),
        (HEADER + ROWS, {"filter": ["size > 1"]}, "filter"),
        (HEADER + ROWS, {"filter": ["size > 100"]}, "filter"),
        ("Prices,,\n" + HEADER + ROWS, {}, "first_line"),
        (HEADER + "m2,name,EUR\n" + ROWS, {}, "header_rows"),
        (HEADER + ROWS + "Total,,160\n", {}, "last_line"),
        (HEADER + ROWS, {"first_line": 900}, "first_line"),
        (HEADER + ROWS + "1,a,2,3\n" * 9 + ROWS, {}, "separator"),
    ],
    ids=range(9),
)
def test_a_message_about_the_file_names_the_setting_that_answers_it(text, more, setting):
    (notice,) = about_the_file(survey_of(text, **more))
    assert setting in notice.settings


def test_either_answer_about_the_first_row_ends_its_notice():
    survey = survey_of(ROWS)
    (notice,) = about_the_file(survey)
    answers = [survey_table(fix(survey.choices)) for fix in notice.fixes.values()]
    assert [(len(answer.lines), about_the_file(answer)) for answer in answers] == [(29, []), (30, [])]


def test_a_second_file_offers_no_setting_since_none_applies_to_it():
    Path("test.csv").write_bytes((HEADER + ROWS.replace(",", "1,", 1)).encode("cp1252"))
    notices = about_the_file(survey_of(HEADER + ROWS, test_path="test.csv"))
    assert any("not Unicode" in notice.text for notice in notices)
    assert not any(notice.fixes or notice.settings for notice in notices)


def test_the_wording_of_a_message_makes_no_fix_and_loses_none():
    assert not notice_from("Set header to yes.", "warning", {}).fixes
    assert list(notice_from(Notice("Odd.", (), Fix("Mend it", {"header": "yes"})), "warning", {}).fixes) == ["Mend it"]
