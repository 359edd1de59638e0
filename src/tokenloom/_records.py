"""Frozen dataclasses that are quick to define.

`@dataclass` compiles up to six methods for each class, which would be a quarter of BERT's first
load. These bases share one of each method instead. Their subclasses are still dataclasses, so
`fields`, `replace`, `asdict` and `match` work as usual.
"""

from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Record:
    """Equal only to itself."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls, *, kw_only: bool = False) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` takes time to write one.
        dataclass(init=False, repr=False, eq=False, kw_only=kw_only)(cls)

    def __init__(self, *values: Any, **named: Any) -> None:
        stored, in_order = vars(self), list(reversed(values))
        for name, each in self.__dataclass_fields__.items():
            if in_order and not each.kw_only:
                stored[name] = in_order.pop()
            elif name in named or each.default is not MISSING:
                stored[name] = named.pop(name, each.default)
            elif each.default_factory is not MISSING:
                stored[name] = each.default_factory()
            else:
                raise TypeError(f"{type(self).__name__} needs {name}")
        if in_order or named:
            raise TypeError(f"{type(self).__name__} does not take {in_order or named}")

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dataclass_fields__:
            raise FrozenInstanceError(f"cannot assign to field {name!r}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        names = [name for name, each in self.__dataclass_fields__.items() if each.repr]
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in names)})"


class Value(Record):
    """Equal to another of its class whose fields are equal."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))
