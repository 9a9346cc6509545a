"""Stored moments, and how they move when the cluster's clock steps.

No time passes in a step, so every moment that the engine has noted moves with it. A row's type says which of its
numbers are such moments: annotate them `Time`, and `Tables.shift` finds them. A plain `float` stays as it is, which is
right for a duration, a time inside a fact, finished history, and the learners' clock.
"""

import math
from typing import Annotated, Any, TypeAlias

from msgspec import Meta, Struct, inspect
from msgspec.structs import replace

from detector.config.values import HOUR

_MOVES = "moves_with_the_clock"

# Zero and infinity stand for "always" and "never", and do not move.
Time: TypeAlias = Annotated[float, Meta(extra={_MOVES: "seconds"})]
# Whole hours since the epoch. A step is rounded up.
Hour: TypeAlias = Annotated[int, Meta(extra={_MOVES: "hours"})]
# `Annotated[Finding, UNMOVED]` holds a whole value still, as one must whose times are on another clock.
UNMOVED = Meta(extra={_MOVES: "never"})


class ClockStep:
    """Moves the moments in values by one step. A mutable value is changed in place, once, however many rows hold it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._already_moved: set[int] = set()
        self._fields_by_class: dict[type, list[inspect.Field]] = {}

    def moved(self, value: Any, declared: inspect.Type) -> Any:
        """Returns the value with its moments moved: the same object if it is mutable."""
        if isinstance(declared, inspect.UnionType):
            matching = (member for member in declared.types if _is_instance(value, member))
            declared = next(matching, inspect.AnyType())
        if isinstance(declared, inspect.Metadata):
            if unit := (declared.extra or {}).get(_MOVES):
                return self._moved_moment(value, unit)
            return self.moved(value, declared.type)
        match declared:
            case inspect.StructType():
                return self._moved_struct(value, declared)
            case inspect.NamedTupleType(fields=fields):
                return declared.cls(*map(self.moved, value, (field.type for field in fields)))
            case inspect.TupleType(item_types=types):
                return tuple(map(self.moved, value, types))
            case inspect.VarTupleType(item_type=item_type):
                return tuple(self.moved(item, item_type) for item in value)
            case inspect.ListType(item_type=item_type) if self._is_first_visit(value):
                value[:] = [self.moved(item, item_type) for item in value]
            case inspect.DictType(value_type=item_type) if self._is_first_visit(value):
                value.update({key: self.moved(item, item_type) for key, item in value.items()})
        return value

    def _moved_moment(self, moment: Any, unit: str) -> Any:
        if unit == "never" or moment == 0:
            return moment
        return moment + (math.ceil(self._seconds / HOUR) if unit == "hours" else self._seconds)

    def _moved_struct(self, value: Struct, declared: inspect.StructType) -> Struct:
        if declared.cls not in self._fields_by_class:
            self._fields_by_class[declared.cls] = [field for field in declared.fields if holds_moments(field.type)]
        fields = self._fields_by_class[declared.cls]
        if not fields:
            return value
        if value.__struct_config__.frozen:
            moved = {field.name: self.moved(getattr(value, field.name), field.type) for field in fields}
            return replace(value, **moved)
        if self._is_first_visit(value):
            for field in fields:
                setattr(value, field.name, self.moved(getattr(value, field.name), field.type))
        return value

    def _is_first_visit(self, value: object) -> bool:
        if id(value) in self._already_moved:
            return False
        self._already_moved.add(id(value))
        return True


def holds_moments(declared: inspect.Type) -> bool:
    """Returns whether a `Time` or an `Hour` is anywhere inside the type."""
    waiting, visited = [declared], set()
    while waiting:
        each = waiting.pop()
        if isinstance(each, inspect.Metadata) and _MOVES in (each.extra or {}):
            return True
        if id(each) not in visited:  # a type may contain itself
            visited.add(id(each))
            waiting += _parts(each)
    return False


def _parts(declared: inspect.Type) -> tuple[inspect.Type, ...]:
    match declared:
        case inspect.Metadata():
            return (declared.type,)
        case inspect.UnionType():
            return declared.types
        case inspect.StructType() | inspect.NamedTupleType():
            return tuple(field.type for field in declared.fields)
        case inspect.TupleType():
            return declared.item_types
        case inspect.VarTupleType() | inspect.ListType():
            return (declared.item_type,)
        case inspect.DictType():
            return (declared.value_type,)
    return ()


def _is_instance(value: object, member: inspect.Type) -> bool:
    """Returns whether the value is of this member of a union. Members that can hold no moment never match."""
    match member:
        case inspect.Metadata():
            return _is_instance(value, member.type)
        case inspect.FloatType() | inspect.IntType():
            return type(value) in (float, int)
        case inspect.StructType() | inspect.NamedTupleType():
            return type(value) is member.cls
        case inspect.TupleType() | inspect.VarTupleType():
            return isinstance(value, tuple)
        case inspect.ListType():
            return isinstance(value, list)
        case inspect.DictType():
            return isinstance(value, dict)
    return False
