"""The fitted schema: what the network takes at each port, and the steps that make it from raw columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self, get_args, get_type_hints

from ....data.schema import AnyStep

NonNegativeInt = int
PositiveInt = int
PositiveFloat = float
Step = AnyStep


def _at_least(count: int) -> Any:
    """Lengths were checked when the model was exported."""
    return ()


def _classes_in(hint: Any) -> list[Any]:
    return [hint] if hasattr(hint, "model_validate") else [one for part in get_args(hint) for one in _classes_in(part)]


def _built(hint: Any, value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_built(hint, item) for item in value)
    if not isinstance(value, dict):
        return value
    kinds = _classes_in(hint)
    return next(kind for kind in kinds if len(kinds) == 1 or kind.step == value["step"]).model_validate(value)


class _Frozen:
    """A record, made from JSON."""

    def __init_subclass__(cls, frozen: bool = True) -> None:
        super().__init_subclass__()

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    @classmethod
    def model_validate(cls, data: Mapping[str, Any]) -> Self:
        hints = get_type_hints(cls)
        return cls(**{name: _built(hints[name], value) for name, value in data.items()})

    def model_dump(self) -> dict[str, Any]:
        return dict(vars(self))
