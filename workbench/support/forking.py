"""Copying a simulation's live state, while sharing what cannot change: its lineage, its settings and its past.

This is `copy.deepcopy` made for that one job. It is several times faster, and does not recurse from object to object,
as stages can be thousands deep. A class that needs more than its fields copied defines `__fork__(self, copy)`.
"""

from collections import ChainMap, Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable
from copy import deepcopy
from enum import Enum
from fractions import Fraction
from functools import cache, partial
from types import BuiltinMethodType, FunctionType, MemberDescriptorType, MethodType, ModuleType, NoneType
from typing import Any, TypeVar, cast

from sparksim.support.errors import SimulationError

T = TypeVar("T")
K = TypeVar("K")

_SHARED: set[type] = {
    NoneType,
    int,
    float,
    str,
    bytes,
    range,
    frozenset,
    Fraction,
    Enum,
    type,
    FunctionType,
    ModuleType,
}


def shared(kind: type[T]) -> type[T]:
    """Marks a class whose objects never change once a run has them, so that forks need no copy."""
    _SHARED.add(kind)
    return kind


def fork(value: T) -> T:
    if type(value) in _SHARED:
        return value
    copy = Copier()
    twin = copy(value)
    copy.finish()
    return twin


class Copier:
    """Call it with any part of the state. It gives the same copy each time, and fills that in later."""

    def __init__(self) -> None:
        self.copies: dict[int, Any] = {}
        self._unfilled: list[tuple[object, object, Collection[str]]] = []
        self._followers: list[tuple[Iterable[Any], Callable[[Any], object]]] = []

    def __call__(self, value: T) -> T:
        twin: T | None = self.copies.get(id(value))
        if twin is None:
            twin = self.copies[id(value)] = (WAYS.get(type(value)) or _way_for(type(value)))(value, self)
        return twin

    def fields_of(self, value: T, but: Collection[str] = ()) -> T:
        """A new object that will get a copy of each of this one's fields, except those named."""
        twin = self.copies[id(value)] = object.__new__(type(value))
        self._unfilled.append((value, twin, but))
        return twin

    def carry_over(self, callbacks: Iterable[Any], add: Callable[[Any], object]) -> None:
        """In the end, adds a copy of each callback whose owner was copied. Any other belongs to an onlooker."""
        self._followers.append((callbacks, add))

    def finish(self) -> None:
        self._fill()
        for callbacks, add in self._followers:
            for callback in callbacks:
                if id(getattr(callback, "__self__", self)) in self.copies:
                    add(self(callback))
        self._fill()

    def _fill(self) -> None:
        while self._unfilled:
            self.fill(*self._unfilled.pop())

    def fill(self, value: object, twin: object, but: Collection[str] = ()) -> None:
        kind: type = type(value)
        for name in _slots(kind):
            if hasattr(value, name):
                object.__setattr__(twin, name, self(getattr(value, name)))
        if fields := getattr(value, "__dict__", None):
            own = twin.__dict__
            for name, field in fields.items():
                if name not in but:
                    own[name] = field if type(field) in _SHARED else self(field)


@cache
def _slots(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name, slot in vars(base).items() if type(slot) is MemberDescriptorType]


def _all_shared(items: Iterable[object]) -> bool:
    kinds = set(map(type, items))
    return kinds <= _SHARED or all((WAYS.get(kind) or _way_for(kind)) is _itself for kind in kinds)


def _itself(value: T, _: Copier) -> T:
    return value


def _collection(value: Any, copy: Copier) -> Any:
    twin = copy.copies[id(value)] = value.copy()
    if value and not _all_shared(value):
        twin.clear()
        (twin.update if type(twin) is set else twin.extend)(map(copy, value))
    return twin


def _mapping(value: Any, copy: Copier) -> Any:
    twin = copy.copies[id(value)] = value.copy()
    if value and not (_all_shared(value) and _all_shared(value.values())):
        twin.clear()
        dict.update(twin, zip(map(copy, value), map(copy, value.values()), strict=True))
    return twin


def _tuple(value: tuple[Any, ...], copy: Copier) -> Any:
    return value if _all_shared(value) else tuple.__new__(type(value), map(copy, value))


def _plain_object(value: T, copy: Copier) -> T:
    return copy.fields_of(value)


def _hashed_by_value(value: object, copy: Copier) -> object:
    """It may be a key, so it needs its fields at once."""
    twin = copy.copies[id(value)] = object.__new__(type(value))
    copy.fill(value, twin)
    return twin


def _as_python_would(value: T, copy: Copier) -> T:
    try:
        return deepcopy(value, copy.copies)
    except TypeError as error:
        raise SimulationError(
            f"this simulation cannot be forked: a part of it holds a {type(value).__name__}, which cannot be copied"
        ) from error


WAYS: dict[type, Callable[[Any, Copier], Any]] = {
    **dict.fromkeys((list, set, deque), _collection),
    **dict.fromkeys((dict, defaultdict, Counter), _mapping),
    bytearray: lambda value, _: value.copy(),
    MethodType: lambda method, copy: MethodType(method.__func__, copy(method.__self__)),
    BuiltinMethodType: lambda method, copy: (
        method if (owner := copy(method.__self__)) is method.__self__ else getattr(owner, method.__name__)
    ),
    partial: lambda call, copy: partial(copy(call.func), *copy(call.args), **copy(call.keywords)),
}


def _way_for(kind: Any) -> Callable[[Any, Copier], Any]:
    way: Callable[[Any, Copier], Any]
    if hasattr(kind, "__fork__"):
        way = kind.__fork__
    elif not _SHARED.isdisjoint(kind.__mro__):
        way = _itself
        _SHARED.add(kind)
    elif issubclass(kind, tuple):
        way = _tuple
    elif not _is_only_fields(kind):
        way = _as_python_would
    else:
        way = _plain_object if kind.__hash__ in (None, object.__hash__) else _hashed_by_value
    WAYS[kind] = way
    return way


def _is_only_fields(kind: type) -> bool:
    try:
        object.__new__(kind)
    except TypeError:  # a part of it is written in C
        return False
    return all(
        vars(base).keys().isdisjoint(("__deepcopy__", "__getstate__", "__reduce__")) for base in kind.__mro__[:-1]
    )


class Numbers:
    """`itertools.count` as plain data."""

    def __init__(self, first: int = 0) -> None:
        self._next = first

    def __next__(self) -> int:
        self._next += 1
        return self._next - 1


class Archive(ChainMap[K, T]):
    """A dict for records that pile up over a run. Forks share them, and each copies a record when it first looks.

    So a record must not refer to live state, nor be kept anywhere else.
    """

    def __getitem__(self, key: K) -> T:
        own = self.maps[0]
        if key not in own:
            own[key] = fork(super().__getitem__(key))
        return own[key]

    def __contains__(self, key: object) -> bool:
        return key in self.maps[0] or (len(self.maps) > 1 and super().__contains__(key))

    def __len__(self) -> int:
        return super().__len__() if len(self.maps) > 1 else len(self.maps[0])

    def __fork__(self, _: Copier) -> "Archive[K, T]":
        past = cast("list[dict[K, T]]", [layer for layer in self.maps if layer])
        # Layers of like size merge, so that there are few however often it is forked.
        while len(past) > 2 and 2 * len(past[1]) >= len(past[2]):
            past[1:3] = [past[2] | past[1]]
        self.maps = [{}, *past]
        return Archive({}, *past)
