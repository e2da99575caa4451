"""Typed settings. The inspector, validation and the node reference all come from these declarations."""

from __future__ import annotations

import difflib
import inspect
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import pydantic
from pydantic.fields import FieldInfo

from ...engine.errors import GradwireError
from ..runtime.inputs import COLUMN_KINDS
from ..storage.file_names import escape_undecodable
from ..storage.limits import MAX_PIXELS, MAX_UNITS

Kind = Literal[
    "integer",
    "number",
    "flag",
    "choice",
    "text",
    "pair",
    "width",
    "path",
    "names",
    "quantiles",
    "integers",
    "numbers",
    "stages",
    "mapping",
]

FOLLOW_TARGET = "target"


def _as_pair(value: Any) -> Any:
    if isinstance(value, str):
        value = re.split(r"\s*[x×,]\s*|\s+", value.strip())
    values = tuple(value) if isinstance(value, list | tuple) else (value,)
    return values * 2 if len(values) == 1 else values


def _as_names(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    return () if value == "" else (value,)


def _as_numbers(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub("[,×]", " ", value).split()
    return value if isinstance(value, list | tuple) else (value,)


def pair_text(pair: tuple[int, int]) -> str:
    """Format a pair as `3×5`."""
    return f"{pair[0]}×{pair[1]}"


_Extent = Annotated[int, pydantic.Field(ge=1, le=MAX_PIXELS)]
Pair = Annotated[tuple[_Extent, _Extent], pydantic.BeforeValidator(_as_pair), "pair"]
Width = Annotated[Annotated[int, pydantic.Field(ge=1, le=MAX_UNITS)] | Literal["target"], "width"]
Names = Annotated[tuple[str, ...], pydantic.BeforeValidator(_as_names), "names"]
Quantiles = Annotated[
    tuple[Annotated[float, pydantic.Field(gt=0, lt=1)], ...],
    pydantic.Field(min_length=1, max_length=99),
    pydantic.BeforeValidator(_as_numbers),
    pydantic.AfterValidator(lambda values: tuple(sorted(set(values)))),
    "quantiles",
]
Integers = Annotated[
    tuple[Annotated[int, pydantic.Field(ge=-MAX_UNITS, le=MAX_UNITS)], ...],
    pydantic.Field(max_length=64),
    pydantic.BeforeValidator(_as_numbers),
    "integers",
]
Numbers = Annotated[
    tuple[Annotated[float, pydantic.Field(ge=0)], ...], pydantic.BeforeValidator(_as_numbers), "numbers"
]
DataPath = Annotated[str, "path"]

_KINDS: dict[object, Kind] = {
    int: "integer",
    float: "number",
    bool: "flag",
    str: "text",
    Literal: "choice",
    dict: "mapping",
}


def setting(default: Any, help: str, section: str = "", **limits: Any) -> Any:
    """Declare a setting of a node type. The field's annotation gives its type.

    Files leave out what the user did not set, so a released default must never change.

    Args:
        default: Its value until the user sets one.
        help: The sentence that the inspector and the reference show.
        section: Forms show the settings of a section together, after those that have none.
        **limits: The bounds `ge`, `gt`, `le` and `lt`, a `title` to show instead of the field's name, or
            `examples` of a mapping for its error message.

    Returns:
        The pydantic field to assign in the class body.

    Example:
        units: int = setting(16, "How many values come out.", ge=1)
    """
    return pydantic.Field(default, description=help, json_schema_extra={"section": section}, **limits)


class SettingsError(GradwireError):
    """Raised for invalid settings. `faults` has a sentence for each, by the setting's name."""

    def __init__(self, faults: dict[str, str]) -> None:
        super().__init__(" ".join(faults.values()))
        self.faults = faults


@dataclass(frozen=True)
class SettingInfo:
    """What forms, messages and the reference need to know about one setting."""

    name: str
    title: str
    help: str
    kind: Kind
    default: Any
    choices: tuple[str, ...]
    rule: str
    """What a value must be, to follow "must be"."""
    section: str
    limits: tuple[tuple[str, float], ...] = ()
    """Of a number, or of each in a pair: some of ge, gt, le and lt, with their values."""

    @classmethod
    def of(cls, name: str, declared: FieldInfo) -> Self:
        """Describe a field that was declared with `setting`."""
        marked: list[Any] = [item for item in declared.metadata if isinstance(item, str)]
        kind: Kind = marked[0] if marked else _KINDS[get_origin(declared.annotation) or declared.annotation]
        choices = get_args(declared.annotation) if kind == "choice" else ()
        words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
        bounds = tuple((key, getattr(item, key)) for key in words for item in declared.metadata if hasattr(item, key))
        limits = " and ".join(f"{words[key]} {bound:,}" for key, bound in bounds)
        if kind in ("pair", "width"):
            bounds = ("ge", 1), ("le", MAX_PIXELS if kind == "pair" else MAX_UNITS)
        *types, last = COLUMN_KINDS
        rule = {
            "integer": f"a whole number, {limits}",
            "number": f"a number, {limits}",
            "flag": "true or false",
            "choice": f"one of {', '.join(choices)}",
            "text": "text",
            "pair": f"a whole number from 1 to {MAX_PIXELS}, or two such as 3×5",
            "width": f'a whole number from 1 to {MAX_UNITS:,}, or "{FOLLOW_TARGET}"',
            "path": "a path",
            "names": "a name or a list of names",
            "quantiles": "numbers between 0 and 1, such as 0.1, 0.5, 0.9",
            "integers": "whole numbers, such as 3, 4, 5",
            "numbers": "numbers of 0 or more, such as 1, 2.5",
            "stages": 'a list such as [{"name": "first", "losses": ["ID"], "nodes": ["ID"], "share": 1}], '
            "with each share above 0",
            "mapping": f'an object such as {{"year": "category"}}, with the types {", ".join(types)} and {last}',
        }[kind].removesuffix(", ")
        if kind == "mapping" and get_origin(get_args(declared.annotation)[1]) is dict:
            rule = 'an object such as {"dense_1": {"units": 8}}'
        if declared.examples:
            rule = f"an object such as {' or '.join(map(json.dumps, declared.examples))}"
        title = declared.title or name.replace("_", " ").capitalize()
        extra = declared.json_schema_extra
        section = str(extra["section"]) if isinstance(extra, dict) else ""
        return cls(name, title, declared.description or "", kind, declared.default, choices, rule, section, bounds)


class Settings(pydantic.BaseModel):
    """The base of immutable, validated groups of settings, such as a node's or the training's."""

    # Each type's validator is built at its first use, so that start-up does not build a hundred of them.
    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _refuse_lookalikes(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[info.field_name or ""].annotation is not bool:
            raise ValueError("not a flag")
        if isinstance(value, str) and escape_undecodable(value) != value:
            raise ValueError("not text")
        return value

    @classmethod
    def path_settings(cls) -> list[str]:
        """List the names of the settings that hold a path."""
        return [name for name, info in cls.declared().items() if info.kind == "path"]

    @classmethod
    @cache
    def declared(cls) -> dict[str, SettingInfo]:
        """Describe all settings by name, in the order in which forms show them."""
        infos = [SettingInfo.of(name, declared) for name, declared in cls.model_fields.items()]
        # A class's own sections come before those that it inherits.
        owners = [inspect.get_annotations(base) for base in cls.__mro__]
        by_owner = sorted(
            infos, key=lambda info: next((depth for depth, own in enumerate(owners) if info.name in own), 0)
        )
        sections = ["", *dict.fromkeys(info.section for info in by_owner)]
        return {info.name: info for info in sorted(infos, key=lambda info: sections.index(info.section))}

    @classmethod
    def parse(cls, raw: Mapping[str, Any]) -> Self:
        """Validate raw settings. Raises SettingsError with a sentence for each that is wrong."""
        try:
            return cls.model_validate(raw)
        except pydantic.ValidationError as error:
            names = dict.fromkeys(str(fault["loc"][0]) for fault in error.errors())
            raise SettingsError({name: cls._fault(name, raw.get(name)) for name in names}) from None

    @classmethod
    def parse_leniently(cls, raw: Mapping[str, Any]) -> Self:
        """Validate raw settings, using the default in place of each that is wrong."""
        try:
            return cls.parse(raw)
        except SettingsError as error:
            return cls.parse({name: value for name, value in raw.items() if name not in error.faults})

    @classmethod
    def _fault(cls, name: str, value: Any) -> str:
        if name in cls.declared() and isinstance(value, str) and escape_undecodable(value) != value:
            return (
                f"The setting {name} is {escape_undecodable(value[-200:])}, which is not valid text in this system's "
                "encoding. Rename the file or folder with that name."
            )
        if name in cls.declared():
            written = json.dumps(value, ensure_ascii=False, default=str)
            return f"The setting {name} is {written[:60]}, but must be {cls.declared()[name].rule}."
        close = difflib.get_close_matches(name[:100], cls.declared(), n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"The settings are: {', '.join(cls.declared()) or 'none'}."
        return f'There is no setting "{name[:100]}". {remedy}'
