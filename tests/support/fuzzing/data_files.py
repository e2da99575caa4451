"""Fuzzers of IDX and NumPy files, tables and ONNX files."""

import csv
import gzip
import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import pyarrow.csv
import pyarrow.parquet

from gradwire.app import api
from support import oversized, samples
from support.fuzzing.originals import DATA_OF, QUICK
from support.fuzzing.using import predict_rows, require_sound, start_from, try_each
from support.mutations import (
    CANARY,
    CODE,
    NUMBERS,
    TEXTS,
    spoil_bytes,
    spoil_message,
    spoil_structure,
)


def _odd_arrays(random):
    """Images and labels."""
    count = random.choice((20, 20, 20, 20, 0, 1, 2))
    shape = random.choice(
        ((6, 6), (6, 6), (6, 6), (6, 6, 1), (1, 6, 6), (1, 1), (0, 6), (36,), (3, 5, 7), (2, 2, 2, 2))
    )
    images = np.random.default_rng(0).integers(0, random.choice((1, 100, 100)), (count, *shape)).astype(float)
    labels = random.choice(
        (np.arange(count) % 2,) * 5
        + (
            np.arange(count),
            np.zeros(count),
            np.arange(count + 1) % 2,
            np.eye(2)[np.arange(count) % 2],
            images > 50,
            np.zeros((count, 0)),
            np.array(1),
        )
    ).astype(float)
    for array in (images, labels):
        if array.size and random.random() < 0.25:
            array.flat[:: random.choice((1, 2, 50))] = random.choice(
                (np.nan, np.inf, 1e300, -1e300, 3e38, -1, 1e-320, 2**40, 0.5)
            )
    return images, labels


def _use_images(path, originals, model="idx"):
    model = originals / f"{model}.gwmodel"
    try_each(
        lambda: (api.data(path, head=3), start_from(path)),
        lambda: predict_rows(model, path),
        lambda: api.evaluate(model, path, **QUICK),
    )


def idx_files(random, originals):
    Path("set").mkdir()
    ending, spoiled = random.choice(("", ".gz")), random.randrange(6)
    for place, (name, array) in enumerate(zip(("images-idx3", "labels-idx1"), _odd_arrays(random), strict=True)):
        code, kind = random.choice(
            ((8, "u1"), (8, "u1"), (9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8"))
        )
        with np.errstate(all="ignore"):
            samples.write_idx(path := Path(f"set/x-{name}{ending}"), array.astype(kind), code)
        content = (
            spoil_bytes(random, path.read_bytes(), random.choice((16, None))) if spoiled == place else path.read_bytes()
        )
        content = gzip.compress(content, mtime=0) if ending else content
        path.write_bytes(spoil_bytes(random, content) if spoiled == 2 and not place else content)
    _use_images("set", originals)


class _Canary:
    def __reduce__(self):
        return open, (CANARY, "w")


def numpy_files(random, originals):
    Path("set").mkdir()
    members, spoiled = {}, random.randrange(7)
    for place, (name, array) in enumerate(zip(("x.npy", "y.npy"), _odd_arrays(random), strict=True)):
        kind = random.choice(
            ("u1", "f4", "i8", "f8") * 4 + ("f2", "?", ">u2", "u8", "U4", "S2", "c8", "M8[s]", "u1,u1", "O", "g")
        )
        with np.errstate(all="ignore"):
            array = np.full(array.shape, _Canary()) if kind == "O" else array.astype(kind, order=random.choice("CF"))
        np.save(file := io.BytesIO(), array)
        members[name] = spoil_bytes(random, file.getvalue(), 128) if spoiled == place else file.getvalue()
    if spoiled == 2 or random.random() < 0.5:
        write_archive(path := Path("set/both.npz"), members)
        path.write_bytes(spoil_bytes(random, path.read_bytes()) if spoiled == 2 else path.read_bytes())
    else:
        for name, content in members.items():
            Path("set", name).write_bytes(content)
    _use_images("set", originals)


def write_archive(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(
                zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED
            )  # With no date, so that seeds repeat.


_CELLS = (
    *TEXTS,
    *CODE,
    *map(str, NUMBERS),
    '"',
    '""',
    "NA",
    "1,5",
    "1.234,5",
    "5%",
    "$3",
    "(4)",
    "−2",
    "1e",
    "--1",
    "9" * 400,
)
_CELLS += (
    "0000-00-00",
    "9999-12-31",
    "0001-01-01",
    "2024-02-30",
    "31/12/99",
    "1 Jan 2024",
    "2024-01-01T25:61",
    "2024-W54",
    "12:30",
    "2024-01-01 00:00+99:99",
    "2024Q5",
    "#N/A",
    "a.png",
)


def _spoil_rows(random, rows):
    for _ in range(random.choice((0, 1, 1, 2, 4))):
        row = random.choice((rows[0], random.choice(rows), random.choice(rows)))
        column, cell = random.randrange(len(row) or 1), random.choice(_CELLS)
        match random.randrange(9):
            case 0 | 1 | 2:
                row[column : column + 1] = [cell]
            case 3:
                for other in rows[1 :: random.choice((1, 1, 2))]:
                    other[column : column + 1] = [cell]
            case 4:
                row[column:] = random.choice(([], [cell] * 9))
            case 5:
                rows.insert(random.choice((0, 1, len(rows))), random.choice(([], [cell], list(row))))
            case 6:
                del rows[random.choice((1, 2, 3, 6)) :]
            case 7:
                rows[:] = [other[:column] + other[column + 1 :] for other in rows]
            case 8:
                rows[:] = rows[1:] or rows


def _table_bytes(random, rows):
    form = random.choices(("text", "json", "parquet", "xlsx"), (12, 2, 1, 1))[0]
    if form == "json":
        records = [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]
        spoil_structure(random, records)
        return (json.dumps(records) if random.random() < 0.3 else "\n".join(map(json.dumps, records))).encode()
    if form == "xlsx":
        cells = {f"{chr(65 + place)}{line}": cell for line, row in enumerate(rows, 1) for place, cell in enumerate(row)}
        with zipfile.ZipFile(oversized.workbook("book.xlsx", cells)) as book:
            members = {name: book.read(name) for name in book.namelist()}
        if random.random() < 0.5:
            name = random.choice(list(members))
            members[name] = spoil_bytes(random, members[name])
        write_archive("book.xlsx", members)
        return Path("book.xlsx").read_bytes()
    separator = "," if form == "parquet" else random.choice(",,,;\t| ")
    csv.writer(
        text := io.StringIO(), delimiter=separator, lineterminator=random.choice(("\n", "\r\n", "\r"))
    ).writerows(rows)
    if form == "parquet":
        with suppress(pyarrow.ArrowException):
            pyarrow.parquet.write_table(
                pyarrow.csv.read_csv(io.BytesIO(text.getvalue().encode())), file := io.BytesIO()
            )
            return file.getvalue()
    return text.getvalue().encode(random.choice(("utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252")), "replace")


def tables(random, originals):
    name, settings = random.choice(
        (
            ("classes", {"target": "sold"}),
            ("numbers", {"target": "price"}),
            ("texts", {"target": "label"}),
            ("series", {"target": "units", "time": "day", "series": "shop"}),
        )
    )
    with (originals / DATA_OF[name]).open(encoding="utf-8", newline="") as file:
        _spoil_rows(random, rows := list(csv.reader(file)))
    content = _table_bytes(random, rows)
    content = gzip.compress(content, mtime=0) if random.random() < 0.05 else content
    path = oversized.written("spoiled.csv", spoil_bytes(random, content) if random.random() < 0.3 else content)
    json.dumps(api.data(path, head=3))
    model = originals / f"{name}.gwmodel"
    try_each(
        lambda: start_from(path, **settings),
        lambda: predict_rows(model, path),
        lambda: api.evaluate(model, path, **QUICK),
    )


def onnx_models(random, originals):
    content = random.choice(sorted(originals.glob("*.onnx"))).read_bytes()
    if random.random() < 0.2:
        content = spoil_bytes(random, content)
    else:
        model = onnx.load_model_from_string(content)
        for _ in range(random.choice((1, 1, 2, 3))):
            spoil_message(random, model)
        content = model.SerializeToString()
    api.import_onnx(oversized.written("spoiled.onnx", content), "imported.gwmodel")
    require_sound("imported.gwmodel")
