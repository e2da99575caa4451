"""From a table to fitted preprocessing, samples and the report on them."""

from pathlib import Path

import numpy as np
import pytest

from gradwire.engine.errors import GradwireError
from gradwire.nodes.data import describe, prepare, read_samples
from gradwire.nodes.library.sources import TableNode

CLEAN = "size,colour,kind\n" + "".join(
    f"{index}.5,{['red', 'grün'][index % 3 % 2]},{'ab'[index % 2]}\n" for index in range(10)
)


def table(content, **settings):
    Path("t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return TableNode(path=str(Path("t.csv").absolute()), **{"target": "kind"} | settings).source()


def everything(samples):
    return {port: values.tolist() for port, values in samples.take(np.arange(len(samples))).items()}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("size,", "2019,").replace("kind", "sort"), "if the first row holds the names"),
        (CLEAN.replace("kind", "sort"), 'no column "kind". Its columns are: size, colour, sort'),
        (CLEAN.replace(",b\n", ",a\n"), "1 different value"),
        ("kind\na\nb\na\n", "no column left"),
        ("size,kind\n1,a\n2,b\n", "too few rows"),
    ],
    ids=range(5),
)
def test_a_table_that_cannot_be_learned_from_gets_its_cause(content, words):
    with pytest.raises(GradwireError, match=words):
        prepare(table(content))


def test_blanks_and_unseen_categories_become_neutral():
    data = prepare(table(CLEAN))
    Path("new.csv").write_text("colour,size\nblue,n/a\n,?\nred,-\n")
    samples = read_samples("new.csv", data.schema, ["features"]).samples
    assert everything(samples) == {"features": [[0, 0, 0], [0, 0, 0], [0, 0, 1]]}


def test_rows_that_are_left_out_are_listed():
    Path("test.csv").write_text("kind,colour,size\na,red,1\nc,red,2\n")
    report = describe(table(CLEAN + "3,red,\n4,red,NA\n", test_path="test.csv"))
    assert report.rows == {"training": 8, "validation": 2, "test": 2}
    assert report.notices == [
        '2 rows of the data are left out for having no "kind" (lines 12, 13).',
        "Counted as wrong in test.csv: 1 row with a label not seen in training: c.",
    ]


def test_scaling_is_fitted_on_training_rows_alone():
    data = prepare(table(CLEAN.replace("0.5", "1000")))
    train, held = (np.array(everything(part)["features"])[:, 0] for part in (data.train, data.validation))
    assert (train.mean(), train.std()) == pytest.approx((0, 1), abs=1e-6)
    assert abs(np.concatenate([train, held]).mean()) > 0.01


def test_a_file_without_a_header_has_numbered_columns():
    report = describe(table(CLEAN.partition("\n")[2], target="c3"))
    assert [(column.name, column.type) for column in report.preview.columns] == [
        ("c1", "number"),
        ("c2", "category"),
        ("c3", "category"),
    ]
    assert sum(report.rows.values()) == 10
    assert "read as data" in report.notices[0]


def test_new_rows_are_read_as_the_training_table_was():
    schema = prepare(table(CLEAN.partition("\n")[2].replace(",", ";").replace(".", ","), target="c3")).schema
    Path("new.csv").write_text("1,500;red;\n")
    (row,) = everything(read_samples("new.csv", schema, ["features"]).samples)["features"]
    assert row[0] * schema.fields[0].steps[0].scale + schema.fields[0].steps[0].mean == pytest.approx(1.5)
    Path("new.csv").write_text('"1,500",red,\n')
    with pytest.raises(GradwireError, match="decimal mark or a thousands separator"):
        read_samples("new.csv", schema, ["features"])
    Path("new.csv").write_text("1,5;red\n")
    assert everything(read_samples("new.csv", schema, ["features"]).samples)["features"] == [row]
    Path("new.csv").write_text("1,5;red;a;7\n")
    with pytest.raises(GradwireError, match="has 4 columns, but the training table had 3"):
        read_samples("new.csv", schema, ["features"])


@pytest.mark.parametrize(("task", "classes"), [("auto", ("2", "10")), ("classify", ("2", "10")), ("regress", None)])
def test_a_few_whole_numbers_are_classes_unless_told_otherwise(task, classes):
    labels = prepare(table(CLEAN.replace(",a\n", ",10\n").replace(",b\n", ",2.0\n"), task=task)).schema.fields[1].labels
    assert (labels and labels.classes) == classes


def test_ids_are_warned_of():
    rows = "".join(f"{index},n{index},{['yes', 'no'][index % 2]}\n" for index in range(30))
    assert [notice.split()[2] for notice in describe(table("id,name,kind\n" + rows)).notices] == ['"id"', '"name"']


def test_an_edited_file_is_read_again():
    first = prepare(source := table(CLEAN))
    assert prepare(source) is first
    assert prepare(table(CLEAN + "7,red,a\n")).fingerprint != first.fingerprint


def test_a_relative_path_is_read_anew_in_another_working_folder(monkeypatch):
    source = TableNode(path="t.csv", target="kind").source()
    Path("t.csv").write_text(CLEAN, "utf-8")
    Path("other").mkdir()
    Path("other/t.csv").write_text(CLEAN.replace(",b\n", ",c\n"), "utf-8")
    assert prepare(source) is prepare(source)
    monkeypatch.chdir("other")
    assert prepare(source).schema.targets[0].labels.classes == ("a", "c")
