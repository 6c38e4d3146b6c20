"""Copying a simulation's live state, while sharing what cannot change: its lineage, its settings and its past.

This is `copy.deepcopy` made for that one job. It is several times faster, and does not recurse from object to object,
as stages can be thousands deep. A class that needs more than its fields copied defines `__fork__(self, copy)`.
"""

from collections import ChainMap, Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from enum import Enum
from fractions import Fraction
from functools import cache, partial
from types import BuiltinMethodType, CellType, FunctionType, MemberDescriptorType, MethodType, ModuleType, NoneType
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary, WeakValueDictionary

from sparksim.support.errors import SimulationError

T = TypeVar("T")
K = TypeVar("K")

_SHARED: set[type] = {NoneType, bool, int, float, str, bytes, range, frozenset, Fraction, Enum, type, ModuleType}
_UNSET, _set = object(), object.__setattr__


def shared(kind: type[T]) -> type[T]:
    """Marks a class whose objects never change once a run has them, so that forks need no copy."""
    _SHARED.add(kind)
    return kind


def is_shared(kind: type) -> bool:
    return not _SHARED.isdisjoint(kind.__mro__)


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
        """Once the rest is copied, adds a copy of each callback that refers to copied state. Others stay behind."""
        self._followers.append((callbacks, add))

    def finish(self) -> None:
        self._fill()
        for callbacks, add in self._followers:
            for callback in filter(self._acts_on_a_copy, callbacks):
                add(self(callback))
        self._fill()

    def _acts_on_a_copy(self, callback: object) -> bool:
        if type(callback) is MethodType and self.copies.get(id(owner := callback.__self__), owner) is not owner:
            return True
        held = {id(callback): callback}
        for value in (found := [callback]):
            if self.copies.get(id(value), value) is not value:
                return True
            found += [held.setdefault(id(part), part) for part in bound_into(value) if id(part) not in held]
        return False

    def _fill(self) -> None:
        while self._unfilled:
            self.fill(*self._unfilled.pop())

    def fill(self, value: object, twin: object, but: Collection[str] = ()) -> None:
        kind: type = type(value)
        copies = self.copies
        for name in slots_of(kind):
            if name not in but and (field := getattr(value, name, _UNSET)) is not _UNSET:
                _set(twin, name, field if type(field) in _SHARED else self(field))
        if fields := getattr(value, "__dict__", None):
            own = twin.__dict__
            for name, field in fields.items():  # `__call__`, inlined: a fork spends half its time here
                if name in but:
                    continue
                if (of := type(field)) in _SHARED:
                    own[name] = field
                elif (key := id(field)) in copies:
                    own[name] = copies[key]
                else:
                    own[name] = copies[key] = (WAYS.get(of) or _way_for(of))(field, self)


@cache
def slots_of(kind: type) -> list[str]:
    return [name for base in kind.__mro__ for name, slot in vars(base).items() if type(slot) is MemberDescriptorType]


def bound_into(function: Any) -> Iterable[object]:
    if isinstance(function, partial):
        return function.func, *function.args, *function.keywords.values()
    if isinstance(function, FunctionType):
        return *(function.__defaults__ or ()), *(part for cell in function.__closure__ or () for part in _within(cell))
    return (function.__self__,) if isinstance(function, MethodType | BuiltinMethodType) else ()


def _within(cell: CellType) -> list[object]:
    with suppress(ValueError):  # the variable has no value yet
        return [cell.cell_contents]
    return []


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
    if type(value) is defaultdict:
        twin.default_factory = copy(value.default_factory)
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


def _function(value: FunctionType, copy: Copier) -> FunctionType:
    """What a closure holds is state like any other. Only the variables of a module stay shared."""
    if not (value.__closure__ or value.__defaults__):
        return value
    twin = copy.copies[id(value)] = FunctionType(value.__code__, value.__globals__, closure=copy(value.__closure__))
    twin.__defaults__, twin.__kwdefaults__ = copy(value.__defaults__), copy(value.__kwdefaults__)
    return twin


def _cell(value: CellType, copy: Copier) -> CellType:
    twin = copy.copies[id(value)] = CellType()
    for content in _within(value):
        twin.cell_contents = copy(content)
    return twin


def _as_python_would(value: Any, copy: Copier) -> Any:
    """By the protocol of `copy` and `pickle`, but with our own copies of its parts."""
    if hasattr(value, "__deepcopy__"):
        return deepcopy(value, copy.copies)
    try:
        recipe: Any = value.__reduce_ex__(4)
    except TypeError as error:
        what = type(value).__name__
        raise SimulationError(f"this simulation cannot be forked, as a {what} in it cannot be copied") from error
    copy.copies[id(recipe)] = recipe  # which keeps the ids of its parts from being used again
    make, arguments, *rest = recipe
    state, items, pairs = (*rest, None, None, None)[:3]
    twin = copy.copies[id(value)] = make(*copy(arguments))
    if state:
        (getattr(twin, "__setstate__", None) or vars(twin).update)(copy(state))
    for item in items or ():
        twin.append(copy(item))
    for key, item in pairs or ():
        twin[copy(key)] = copy(item)
    return twin


WAYS: dict[type, Callable[[Any, Copier], Any]] = {
    **dict.fromkeys((list, set, deque), _collection),
    **dict.fromkeys((dict, defaultdict, Counter), _mapping),
    FunctionType: _function,
    CellType: _cell,
    # So that their weak references are met, and refused.
    **dict.fromkeys((WeakKeyDictionary, WeakValueDictionary), _plain_object),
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
    elif is_shared(kind):
        way = _itself
        _SHARED.add(kind)
    elif issubclass(kind, tuple):
        way = _tuple
    elif not is_only_fields(kind):
        way = _as_python_would
    else:
        way = _plain_object if kind.__hash__ in (None, object.__hash__) else _hashed_by_value
    WAYS[kind] = way
    return way


def is_only_fields(kind: type) -> bool:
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
        if key not in (own := self.maps[0]):
            own[key] = fork(super().__getitem__(key))
        return own[key]

    def __iter__(self) -> Iterator[K]:
        return super().__iter__() if len(self.maps) > 1 else iter([*self.maps[0]])

    def get(self, key: K, default: Any = None) -> Any:
        return self.maps[0].get(key, default) if len(self.maps) == 1 else super().get(key, default)

    def __contains__(self, key: object) -> bool:
        return key in self.maps[0] or (len(self.maps) > 1 and super().__contains__(key))

    def __delitem__(self, key: K) -> None:
        if len(self.maps) > 1:
            self.maps = [dict(self)]
        del self.maps[0][key]

    def clear(self) -> None:
        self.maps = [{}]

    def __len__(self) -> int:
        return super().__len__() if len(self.maps) > 1 else len(self.maps[0])

    def __fork__(self, _: Copier) -> "Archive[K, T]":
        past = cast("list[dict[K, T]]", [layer for layer in self.maps if layer])
        # Layers of like size merge, so that there are few however often it is forked.
        while len(past) > 2 and 2 * len(past[1]) >= len(past[2]):
            past[1:3] = [past[2] | past[1]]
        self.maps = [{}, *past]
        return Archive({}, *past)
