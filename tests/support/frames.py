"""A small table of invented customers, in each form that a program may have it in."""

import csv
from pathlib import Path

import numpy as np
import pyarrow as pa

NUMPY = {"device": "numpy"}
QUICK = {"epochs": 1, **NUMPY}


def customers(count=60, seed=0):
    """A list of dicts with numbers, a blank, categories, booleans and dates."""
    random = np.random.default_rng(seed)
    ages, spends = random.integers(18, 80, count), random.normal(50, 20, count).round(2)
    return [
        {
            "age": int(age),
            "spend": None if place % 11 == 3 else float(spend),
            "city": str(random.choice(["Oslo", "Lima", "Pune"])),
            "member": bool(random.integers(2)),
            "joined": f"2023-{random.integers(1, 13):02}-{random.integers(1, 29):02}",
            "left": "yes" if age + random.normal(0, 15) > 50 else "no",
        }
        for place, (age, spend) in enumerate(zip(ages, spends, strict=True))
    ]


def as_columns(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def write_csv(rows, name="customers.csv"):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return name


def _pandas(rows):
    import pandas as pd

    return pd.DataFrame(rows, index=range(500, 500 + 2 * len(rows), 2))


def _typed_pandas(rows):
    frame = _pandas(rows).convert_dtypes().rename_axis("customer")
    return frame.astype({"city": "category", "left": "category", "joined": "datetime64[ns]", "spend": "Float32"})


def _polars(rows):
    import polars as pl

    return pl.DataFrame(rows).with_columns(pl.col("city").cast(pl.Categorical), pl.col("joined").str.to_date())


def _structured(rows):
    types = [("age", ">i4"), ("spend", "f8"), ("city", "S4"), ("member", "?"), ("joined", "M8[D]"), ("left", "U3")]
    return np.array([tuple(row.values()) for row in rows], types)


FORMS = {
    "dicts": list,
    "columns": as_columns,
    "arrow": pa.Table.from_pylist,
    "arrow from pandas": lambda rows: pa.Table.from_pandas(_typed_pandas(rows)),
    "pandas": _pandas,
    "typed pandas": _typed_pandas,
    "object pandas": lambda rows: _pandas(rows).astype(object),
    "polars": _polars,
    "structured": _structured,
}


def points(count=60, width=3, seed=0):
    """Features and classes, as scikit-learn has them."""
    features = np.random.default_rng(seed).normal(size=(count, width))
    return features, (features.sum(axis=1) > 0).astype(int)
