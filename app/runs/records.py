"""What the files of runs and studies must hold under the keys that we read. Other keys may hold anything."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import pydantic

from ...engine.metrics.table import metric_named
from ...nodes.storage.limits import MAX_GRAPH_BYTES
from ...nodes.storage.size_checks import read_at_most
from ...nodes.storage.strict_json import parse_json

Count = Annotated[int, pydantic.Field(strict=True, ge=0, lt=2**53)]
Figure = Annotated[float, pydantic.Field(strict=True)] | None
"""What was not finite is written as null."""
_Amount = Annotated[float, pydantic.Field(strict=True, ge=0, lt=1e15)]
_StageEnds = list[tuple[_Amount, Count]]


class RecordSchema(pydantic.BaseModel, extra="allow", defer_build=True):
    """A check of a record's keys. The data itself stays plain."""

    @classmethod
    def fault_of(cls, data: Any) -> str | None:
        """Return a phrase that says what is wrong with the data, or None if it is valid."""
        try:
            cls.model_validate(data)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"][:2]))[:100]
            return f'"{place}" is {"missing" if fault["type"] == "missing" else "not of the right kind"}'
        return None

    @classmethod
    def fits(cls, data: Any) -> bool:
        """Return whether the data is valid."""
        return cls.fault_of(data) is None


class _Estimate(RecordSchema):
    metric: str
    score: Annotated[float, pydantic.Field(strict=True, ge=0, allow_inf_nan=False)]
    rows: Annotated[Count, pydantic.Field(ge=1)]
    baseline: Figure = None
    effective_rows: Annotated[float, pydantic.Field(strict=True, ge=1e-3, lt=1e15)] | None = None
    clusters: Annotated[Count, pydantic.Field(ge=1)] | None = None
    tries: Annotated[float, pydantic.Field(strict=True, ge=1, lt=1e9)] = 1.0

    @pydantic.model_validator(mode="after")
    def _is_in_range(self) -> _Estimate:
        if not metric_named(self.metric).lower_is_better and self.score > 1:
            raise ValueError("the score is above 1")
        return self


class ScoresRecord(RecordSchema):
    """The scores on one part of the data. Each other key is a metric."""

    __pydantic_extra__: dict[str, Figure]

    baseline: ScoresRecord | None = None
    estimate: _Estimate | None = None
    heads: dict[str, ScoresRecord] = {}
    columns: dict[str, ScoresRecord] = {}


def _metric(name: str) -> str:
    if name in ScoresRecord.model_fields:
        raise ValueError("it is not a metric")
    return name


Headline = Annotated[str, pydantic.AfterValidator(_metric)]


class _Parent(RecordSchema):
    run: str
    step: Count


class _Best(RecordSchema):
    step: Count
    merit: list[Figure] = []
    edits: Count = 0


class _Finding(RecordSchema):
    node: str | None = None
    message: str
    remedy: str


class RunRecord(RecordSchema):
    """The content of `run.json`."""

    name: str = ""
    state: str = ""
    started: str = ""
    device: str = ""
    threads: Count = 0
    data: str = ""
    versions: dict[str, Any] = {}
    steps: Count = 0
    best_step: Count = 0
    seconds: _Amount = 0
    parameters: Count = 0
    headline: Headline | None = None
    validation: ScoresRecord | None = None
    test: ScoresRecord | None = None
    parent: _Parent = _Parent.model_construct()
    earlier_best: _Best = _Best.model_construct()
    retired_best: _Best = _Best.model_construct()
    stage_ends: _StageEnds = []
    findings: list[_Finding] = []


class _Origin(RecordSchema):
    path: str | None
    stored: tuple[Count, str] | None


class EditLine(RecordSchema):
    """A line of `edits.jsonl`."""

    format: Count = 1
    data: str = ""
    step: Count
    resumed: Count = 0
    said: str = ""
    set: dict[str, Any] = {}
    origins: dict[str, _Origin] = {}
    stage_ends: _StageEnds = []


class MetricsLine(RecordSchema):
    """A line of `metrics.jsonl`. The losses are many, so they are checked as they are added to the curves."""

    step: Count
    epoch: _Amount = 0
    seconds: _Amount = 0


def read_record(file: Path) -> Any:
    """Parse a JSON file. Raises ValueError with a phrase that says what is wrong."""
    try:
        return parse_json(read_at_most(file, MAX_GRAPH_BYTES, "a record").decode())
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
