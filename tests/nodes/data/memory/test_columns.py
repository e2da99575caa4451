"""What becomes of the values, the names and the index of a table in memory."""

import collections
import dataclasses
import datetime
import decimal
import io
import uuid

import numpy as np
import pyarrow as pa
import pytest

from gradwire.engine.errors import GradwireError
from gradwire.nodes.data.memory.files import arrow_columns, npz_bytes, parquet_bytes
from gradwire.nodes.data.memory.given import path_or_memory
from gradwire.nodes.data.memory.naming import KnownColumns, named_columns
from gradwire.nodes.data.memory.values import as_array
from support.frames import FORMS, customers

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

NOON = datetime.datetime(2024, 3, 1, 12)
DAYS = pd.date_range("2024-03-01", periods=2)
NOTHING = KnownColumns()


def table(data, known=NOTHING):
    arrays = arrow_columns(named_columns(path_or_memory(data), known).columns, known)
    return {name: array.to_pylist() for name, array in arrays.items()}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None, float("nan"), pd.NA, pd.NaT, 2.5], [1, None, None, None, None, 2.5]),
        (["a", float("nan"), 3, 2.0, True], ["a", None, "3", "2", "true"]),
        ([True, 2], ["true", "2"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([np.float32(0.1), np.int8(3)], [0.1, 3]),
        ([NOON.date(), NOON], ["2024-03-01", "2024-03-01 12:00:00"]),
        ([datetime.timedelta(minutes=2), None], [120, None]),
        ([decimal.Decimal("1.50"), uuid.UUID(int=1)], ["1.50", str(uuid.UUID(int=1))]),
        ([["b", "a"], {"d", "c"}], ['["b", "a"]', '["c", "d"]']),
        (["\ud800"], ["?"]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
        (np.array([0.5, np.nan], np.float16), [0.5, None]),
        (np.array([b"\xc3\xa9"]), ["é"]),
        (np.array(["2024-03-01T12", "NaT"], "M8[ns]"), [NOON, None]),
        (np.array([90, "NaT"], "m8[s]"), [90, None]),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pd.Series([True, None], dtype="boolean"), [True, None]),
        (pd.Series([1.5, None], dtype="double[pyarrow]"), [1.5, None]),
        (pd.Series([0.0, 2.0], dtype="Sparse[float]"), [0, 2]),
        (pd.Series(["b", None, "a"], dtype="category"), ["b", None, "a"]),
        (pd.Categorical([2, None, 1]), [2, None, 1]),
        (pd.cut(pd.Series([1, 7]), [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
        (pd.period_range("2024-03", periods=1, freq="M"), [datetime.datetime(2024, 3, 1)]),
        (pd.Series([NOON]).dt.tz_localize("Asia/Tokyo"), [NOON.replace(hour=3, tzinfo=datetime.UTC)]),
        (pl.Series([float("nan"), None, 1.0]), [None, None, 1]),
        (pl.Series(["b", None], dtype=pl.Enum(["a", "b"])), ["b", None]),
        (pl.Series([datetime.timedelta(seconds=1.5)]), [1.5]),
        (pa.chunked_array([pa.array(["a"]).dictionary_encode(), pa.array(["b"]).dictionary_encode()]), ["a", "b"]),
    ],
)
def test_values_keep_their_meaning(values, expected):
    assert as_array(values).to_pylist() == expected


def test_the_same_table_gives_the_same_bytes_whatever_library_has_it():
    def content(form):
        data = path_or_memory(FORMS[form](customers()))
        return parquet_bytes(arrow_columns(named_columns(data, NOTHING).columns, NOTHING))

    assert len({content(form) for form in ("dicts", "columns", "arrow", "pandas", "object pandas")}) == 1


Row = collections.namedtuple("Row", "a b")
Record = dataclasses.make_dataclass("Record", ["a", "b"])


@pytest.mark.parametrize(
    "data",
    [
        {"a": 1, "b": "x"},
        ({"a": 1, "b": "x"},),
        Row(1, "x"),
        [Row(1, "x")],
        [Record(1, "x")],
        [pd.Series({"a": 1, "b": "x"})],
        np.array([(1, "x")], [("a", int), ("b", "U1")])[0],
        pa.record_batch({"a": [1], " b ": ["x"]}),
    ],
)
def test_one_row_in_any_form(data):
    assert table(data) == {"a": [1], "b": ["x"]}


def test_a_key_that_a_row_lacks_is_a_blank():
    assert table(({"a": 1}, {"b": 2})) == {"a": [1, None], "b": [None, 2]}


def test_labels_become_the_names_that_a_file_would_have():
    assert list(table(pd.DataFrame([[1, 2]]))) == ["0", "1"]
    assert list(table(pd.DataFrame([[1, 2]], columns=[("a", "x"), ("b", "")]))) == ["a x", "b"]
    assert list(table(np.ones((1, 2)))) == ["c1", "c2"]


def test_an_ordinary_index_is_a_column_only_if_it_has_a_role():
    frame = pd.DataFrame({"x": [1, 2]}, index=pd.Index([7, 9], name="patient"))
    assert list(table(frame)) == list(table(pa.Table.from_pandas(frame))) == ["x"]
    assert table(frame, KnownColumns.of_settings({"group": "patient"})) == {"patient": [7, 9], "x": [1, 2]}


def test_an_index_of_times_is_a_column_with_the_levels_beside_it():
    assert list(table(pd.DataFrame({"x": [1, 2]}, index=DAYS))) == ["time", "x"]
    assert list(table(pd.DataFrame({"time": [1, 2]}, index=DAYS))) == ["index", "time"]
    assert list(table(pd.Series([1, 2], index=DAYS), KnownColumns(("sales",), ("day",)))) == ["day", "sales"]
    panel = pd.DataFrame({"shop": ["a", "b"], "day": DAYS, "x": [1, 2]})
    assert table(panel.set_index(["shop", "day"])) == table(panel.set_index("day", drop=False)) == table(panel)


def test_targets_that_are_among_the_features_do_not_stay_there_as_an_input():
    frame = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    assert table((frame, frame["y"])) == table((frame[["x"]], frame["y"])) == table(frame)
    assert list(table((pd.DataFrame([[1], [2]]), pd.Series([5, 6], name=0)))) == ["0", "target"]
    assert list(table((np.ones((2, 1)), np.ones((2, 2))))) == ["c1", "target_1", "target_2"]


@pytest.mark.parametrize(
    ("known", "width", "expected"),
    [
        (KnownColumns(("y",), inputs=("b", "a"), are_in_order=True, width=4), 2, ["b", "a"]),
        (KnownColumns(("target",), inputs=("c2", "c3"), are_in_order=True, width=4), 3, ["c1", "c2", "c3"]),
        (KnownColumns(("c1",), inputs=("c2", "c3"), are_in_order=True, width=3), 2, ["c2", "c3"]),
        (KnownColumns(("c1",), inputs=("c2", "c3"), are_in_order=True, width=3), 3, ["c1", "c2", "c3"]),
        (KnownColumns(("y",), inputs=("1", "0"), are_in_order=True, width=3), 2, ["1", "0"]),
        (KnownColumns(("0",), inputs=("1", "2"), are_in_order=True, width=3), 2, ["1", "2"]),
    ],
)
def test_an_array_gets_the_names_that_its_places_had_in_training(known, width, expected):
    assert list(table(np.ones((1, width)), known)) == expected


def test_a_column_that_cannot_be_converted_counts_only_if_it_is_read():
    data = {"x": [1], "photo": [object()]}
    assert table(data, KnownColumns(inputs=("x",), with_roles=("x",))) == {"x": [1], "photo": [None]}
    assert table(data, KnownColumns(ignored=("photo",))) == {"x": [1], "photo": [None]}


class Tensor:
    def detach(self): ...


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no rows"),
        ({}, "no columns"),
        (pd.DataFrame({"a": []}), "no rows"),
        (pl.DataFrame(), "no columns"),
        (np.ones((0, 3)), "no rows"),
        ([[1, 2], [3]], "index 1 has 1 values, but the first has 2"),
        ([pd.DataFrame({"a": [1]})], "list holds tables"),
        ((pl.LazyFrame({"a": [1]}), [1]), "lazy frame"),
        ([{"a": 1}, [1]], "index 1 is a list, but the first is a dict"),
        ([["height", "width"], ["1", "2"]], "first row seems to name the columns"),
        ({"a": [1, 2], "b": [1]}, "differ in length"),
        ({"a": [1, 2], "b": 1}, 'single value under "b"'),
        ({"a": {0: 1}}, "holds dicts"),
        ({"a": np.ones((2, 2))}, r"\(X, y\)"),
        ({"a": [object()]}, '"a" has a value of the type object'),
        ({"a": [1j]}, '"a" has a value of the type complex'),
        ({"a": [b"\xff"]}, "not UTF-8"),
        (pd.DataFrame({"a": [np.ones(2)]}), "array in a cell"),
        (pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)}), '"a" has'),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), 'two columns named "1"'),
        (pl.LazyFrame({"a": [1]}), r"lazy frame\. Call \.collect"),
        (Tensor(), r"tensor\. Call \.detach"),
        ((Tensor(), [1]), r"tensor\. Call \.detach"),
        (iter([{"a": 1}]), "Convert it to a list"),
        (io.StringIO("a,b"), "open file"),
        (pa.table({"a": [1]}).to_reader(), "read_all"),
        (5, "type int cannot be read"),
        (None, "type NoneType cannot be read"),
        ((np.ones((3, 2)), [1, 2]), "3 samples, but 2 targets"),
        ((pd.DataFrame({"a": [1, 2]}), pd.Series([1, 2], index=[1, 0])), "same index in different orders"),
        (({"y": [1, 2]}, pd.Series([3, 4], name="y")), '"y" with the target\'s name but different values'),
    ],
)
def test_wrong_input_is_refused_with_its_cause(data, message):
    with pytest.raises(GradwireError, match=message):
        table(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((4, 5, 5)), "need targets"),
        (([np.ones((5, 5)), np.ones((6, 5))], [0, 1]), "index 1 is 6×5"),
        ((np.ones((4, 5, 5)), [0, 1]), "4 samples, but 2 targets"),
        ((np.ones((2, 2, 2, 2, 2)), [0, 1]), "does not hold images"),
    ],
)
def test_wrong_images_are_refused_with_their_cause(data, message):
    with pytest.raises(GradwireError, match=message):
        npz_bytes(path_or_memory(data))
